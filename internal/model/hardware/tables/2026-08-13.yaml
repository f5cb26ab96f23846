name: SemiAnalysis estimates
as-of: 2026-08-13
source: Estimates of the SemiAnalysis AI Cloud TCO model, as given by SemiAnalysisAI/InferenceX-app at 08e1f7d. They are not list prices.
accelerators:
  h100: {kw: 1.37, usd-per-hour: {rental: 1.78, neocloud: 1.55, hyperscaler: 1.17}}
  h200: {kw: 1.37, usd-per-hour: {rental: 2.05, neocloud: 1.59, hyperscaler: 1.22}}
  b200: {kw: 1.71, usd-per-hour: {rental: 2.6, neocloud: 2.07, hyperscaler: 1.73}}
  b300: {kw: 1.9, usd-per-hour: {rental: 3, neocloud: 2.52, hyperscaler: 2.26}}
  gb200: {kw: 1.87, usd-per-hour: {rental: 2.6, neocloud: 2.26, hyperscaler: 1.86}}
  gb300: {kw: 2.12, usd-per-hour: {rental: 3.3, neocloud: 2.79, hyperscaler: 2.31}}
  mi300x: {kw: 1.39, usd-per-hour: {rental: 1.3, neocloud: 1.16, hyperscaler: 0.95}}
  mi325x: {kw: 1.69, usd-per-hour: {rental: 1.6, neocloud: 1.32, hyperscaler: 1.1}}
  mi355x: {kw: 2.09, usd-per-hour: {rental: 2.1, neocloud: 2.09, hyperscaler: 1.5}}
  rtx6000pro: {kw: 0.975, usd-per-hour: {rental: 0.52, neocloud: 0.75, hyperscaler: 0.68}}
