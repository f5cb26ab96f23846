name: Made-up prices
as-of: 2026-01-01
accelerators:
  simfast: {usd-per-hour: 3, kw: 1}
  simwide: {usd-per-hour: 2, kw: 0.8}
