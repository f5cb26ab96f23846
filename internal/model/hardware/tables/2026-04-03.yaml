name: SemiAnalysis estimates
as-of: 2026-04-03
source: Estimates of the SemiAnalysis AI Cloud TCO model, as given by SemiAnalysisAI/InferenceX-app at 77ca49a. They are not list prices.
accelerators:
  h100: {kw: 1.73, usd-per-hour: {rental: 1.3, neocloud: 1.69, hyperscaler: 1.3}}
  h200: {kw: 1.73, usd-per-hour: {rental: 1.6, neocloud: 1.74, hyperscaler: 1.41}}
  b200: {kw: 2.17, usd-per-hour: {rental: 2.9, neocloud: 2.34, hyperscaler: 1.95}}
  b300: {kw: 2.17, usd-per-hour: {rental: 3.48, neocloud: 2.808, hyperscaler: 2.34}}
  gb200: {kw: 2.1, usd-per-hour: {rental: 3.3, neocloud: 2.75, hyperscaler: 2.21}}
  gb300: {kw: 2.1, usd-per-hour: {rental: 3.96, neocloud: 3.3, hyperscaler: 2.652}}
  mi300x: {kw: 1.79, usd-per-hour: {rental: 1.55, neocloud: 1.4, hyperscaler: 1.12}}
  mi325x: {kw: 2.18, usd-per-hour: {rental: 1.8, neocloud: 1.59, hyperscaler: 1.28}}
  mi355x: {kw: 2.65, usd-per-hour: {rental: 2.1, neocloud: 1.9, hyperscaler: 1.48}}
