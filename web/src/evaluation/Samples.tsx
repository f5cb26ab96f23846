import { useLayoutEffect, useRef } from "preact/hooks";
import type { Address } from "../address";
import type { EvalSample, Score } from "../api";
import { dateText, integer } from "../format";
import { Segments } from "../parts/controls";
import { LoadedPart } from "../parts/Loaded";
import { Doubt, RunLink, Tag } from "../parts/states";
import { useRoute } from "../route";
import { scoreText } from "./Evaluation";

const pageSize = 10;

/** The questions and answers behind a score. */
export function Samples({ score, address, onClose }: { score: Score; address: Address; onClose: () => void }) {
  const filter = address.text("e_filter") || "all";
  const page = Math.max(1, Number.parseInt(address.text("e_page")) || 1);
  const offset = (page - 1) * pageSize;
  const answer = useRoute("eval-samples", { eval_result_id: score.id, filter, offset: String(offset), limit: String(pageSize) });
  const box = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    box.current?.focus();
    return () => opener?.focus();
  }, []);
  const { passedTotal = 0, failedTotal = 0, total = 0 } = answer.data ?? {};
  const turn = (name: string, to: number, possible: boolean) => (
    <button type="button" disabled={!possible} onClick={() => address.navigate({ e_page: to > 1 ? String(to) : null })}>
      {name}
    </button>
  );
  return (
    <section ref={box} class="panel samples" aria-label="Samples" tabindex={-1} onKeyDown={(event) => (event.key === "Escape" ? onClose() : undefined)}>
      <div class="heading">
        <h2>{score.name}</h2>
        <button type="button" class="close" aria-label="Close" onClick={onClose}>
          ×
        </button>
      </div>
      <p>
        <strong>{scoreText(score)}</strong> with {score.parallelism} at concurrency {score.conc}. Run <RunLink id={score.run_id} />, {dateText(score)}.
        {score.repeats > 1 && ` The score is the mean of ${score.repeats} repeats, and the samples are those of the last.`}
      </p>
      {score.finding && !score.reasons?.some(({ message }) => message.endsWith(`: ${score.finding}`)) && <p>{score.finding}</p>}
      {score.reasons && <div class="doubts">{score.reasons.map((reason) => <Doubt key={reason.message} reason={reason} />)}</div>}
      {passedTotal + failedTotal + total > 0 && (
        <div class="title">
          <Segments
            name="Samples to show"
            pressed={[filter]}
            options={[
              { value: "all", text: "All" },
              { value: "passed", text: `Passed ${integer(passedTotal)}` },
              { value: "failed", text: `Failed ${integer(failedTotal)}` },
            ]}
            onPick={(e_filter) => address.navigate({ e_filter: e_filter === "all" ? null : e_filter, e_page: null })}
          />
          <div>
            {turn("Previous", page - 1, page > 1)}
            {turn("Next", page + 1, offset + pageSize < total)}
          </div>
        </div>
      )}
      <LoadedPart answer={answer} what="The samples">
        {({ samples }) =>
          samples.length ? (
            samples.map((sample) => <Answer key={sample.docId} sample={sample} />)
          ) : (
            <p class="quiet">{passedTotal + failedTotal ? "There are no such samples." : "This score came without its samples. Ingest the run's folder, or its eval artifacts, to read them here."}</p>
          )
        }
      </LoadedPart>
    </section>
  );
}

function Answer({ sample: { docId, prompt, target, response, passed, question } }: { sample: EvalSample }) {
  return (
    <article class="sample">
      <div class="heading">
        <h3>Question {docId}</h3>
        <Tag word={passed ? "passed" : "failed"} />
      </div>
      {question && <p>{question}</p>}
      <details>
        <summary>Whole prompt</summary>
        <pre>{prompt}</pre>
      </details>
      <small>Expected</small>
      <pre>{target}</pre>
      <small>Answer</small>
      <pre>{response.trim() ? response : <em>empty</em>}</pre>
    </article>
  );
}
