// Short names for the parts of answers that the pages pass around. All come from
// openapi.ts, which "go generate ./web" writes from the server's description.
import type { paths } from "./openapi";

type Operations = { [Path in keyof paths as Path extends `/api/v1/${infer Name}` ? Name : never]: paths[Path]["get"] };
type Parameters<R extends Route> = Required<Operations[R]["parameters"]>;
type Content<R extends Route> = Operations[R]["responses"][200]["content"];
type KeysOf<T> = [T] extends [never] ? never : keyof T;

/** A route under /api/v1, such as "runs/{id}". */
export type Route = keyof Operations;
/** The parameters of a route's path and query, as the text that goes into its URL. */
export type ParamsOf<R extends Route> = Partial<Record<KeysOf<Parameters<R>["query"]> | KeysOf<Parameters<R>["path"]>, string>>;
export type AnswerOf<R extends Route> = Content<R>[keyof Content<R>];

type Item<List extends unknown[] | null | undefined> = NonNullable<List>[number];

export type Choices = AnswerOf<"choices">;

export type Chart = AnswerOf<"curves">;
export type Subject = Pick<Chart, "model" | "models" | "sequence" | "workloads">;
export type Workload = Chart["workload"];
export type Metric = Chart["y_axis"];
export type Axis = Pick<Metric, "label" | "unit" | "lower_is_better">;
export type Prices = Chart["prices"];
export type Curve = Item<Chart["curves"]>;
/** How an answer refers to a curve. */
export type Titled = Pick<Curve, "id" | "series" | "name" | "hardware" | "simulated">;
export type Stretch = Item<Curve["line"]>;
export type ChartPoint = Item<Curve["points"]>;
/** A point of a chart or of a run. */
export type Point = Omit<ChartPoint, "status">;
export type Interval = NonNullable<Point["x_interval"]>;
/** The notes of a trend come as text, and so have no code. */
export type Reason = Omit<Item<Point["notes"]>, "code"> & { code?: string };
export type Launch = Item<Point["commands"]>;
export type Dated = Pick<Point, "date" | "date_assumed">;

export type Ranking = AnswerOf<"best">;
export type Ranked = Item<Ranking["ranked"]>;
export type Measurement = Ranked["point"];

export type Trend = AnswerOf<"trend">;
export type Line = Item<Trend["lines"]>;
export type Step = Item<Line["steps"]>;
export type Change = Item<Step["changelog"]>;

export type Compared = Item<AnswerOf<"compare">["curves"]>;
export type Difference = Item<Compared["differences"]>;

export type Scores = AnswerOf<"scores">;
export type Score = Item<Scores["scores"]>;
export type EvalSample = Item<AnswerOf<"eval-samples">["samples"]>;
export type Rates = AnswerOf<"success-rates">;
export type Rate = Item<Rates["rates"]>;
export type Pull = Item<AnswerOf<"pulls">["pulls"]>;

export type Run = Item<AnswerOf<"runs">>;
export type WholeRun = AnswerOf<"runs/{id}">;
export type Job = Item<WholeRun["jobs"]>;
export type RunPoint = Item<WholeRun["points"]>;
export type RunScore = Item<WholeRun["scores"]>;

/** What "run --vary" found. */
export type Experiment = NonNullable<WholeRun["experiment"]>;
export type Variant = Item<Experiment["variants"]>;
export type VariantFigures = NonNullable<Variant["best"]>;
export type VariantEntry = Item<Item<Experiment["comparisons"]>["entries"]>;
/** A change of a figure, as a share of what it was. It has no interval if nothing was booted twice. */
export type Effect = NonNullable<VariantEntry["effect"]>;

/** What "explain" found. */
export type Explanation = NonNullable<WholeRun["explanation"]>;
export type Suspect = Item<Explanation["changes"]>;
export type RunDifference = Item<Explanation["facts"]>;

export type WholePoint = AnswerOf<"runs/{id}/points/{point}">;
export type Requests = NonNullable<WholePoint["requests"]>;
export type Distribution = Item<Requests["distributions"]>;
/** One request on a timeline. */
export type Span = Item<Requests["timeline"]>;
export type Cache = NonNullable<Requests["cache"]>;
export type Power = NonNullable<WholePoint["power"]>;
export type TimeChart = Item<WholePoint["over_time"]>;
/** Seconds, and a value. */
export type Sample = Item<Power["mean"]>;
