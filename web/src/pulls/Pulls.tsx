import { type Address, link } from "../address";
import type { Pull } from "../api";
import { count, integer, moment } from "../format";
import { Command } from "../parts/Command";
import { LabelledSegments, options, Picker } from "../parts/controls";
import { Loaded } from "../parts/Loaded";
import { Empty, Labels, Outside, RunLink, Tag, useTitle } from "../parts/states";
import { useRoute } from "../route";

const roles: Partial<Record<string, string>> = { author: "Author", writer: "Writer", owner: "Code owner", admin: "Admin", bot: "Bot" };
const statuses: Partial<Record<string, string>> = { success: "ready", failure: "blocked" };
const roleName = (move: string) => roles[move] ?? move;
const withCode = (text: string) => text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part));

export function Pulls({ address }: { address: Address }) {
  const answer = useRoute("pulls", {}, (list) => list.bot);
  useTitle("Pull requests");
  return (
    <Loaded answer={answer} address={address}>
      {({ bot, pulls, notice }) =>
        !bot ? (
          <Empty title="No bot runs on this server">
            <p>The bot's own server lists the open pull requests here, with what blocks each and whose move it is.</p>
            <Command title="See how to start it" text="infersweep bot --help" />
          </Empty>
        ) : pulls.length ? (
          <>
            {notice && (
              <p class="notice" role="status">
                {notice}
              </p>
            )}
            <List pulls={pulls} address={address} />
          </>
        ) : notice ? (
          <Empty title="The pull requests are not known">
            <p role="status">{notice}</p>
          </Empty>
        ) : (
          <Empty title="No open pull requests">
            <p>This page follows the bot, and will list the next one.</p>
          </Empty>
        )
      }
    </Loaded>
  );
}

function List({ pulls, address: { text, navigate } }: { pulls: Pull[]; address: Address }) {
  const [move, who] = [text("move"), text("who")];
  const moves = [...new Set([...Object.keys(roles).filter((role) => pulls.some((p) => p.move === role)), ...pulls.map((p) => p.move), move])].filter(Boolean);
  const people = [...new Set(pulls.flatMap((p) => p.who))].sort();
  const waiting = (role: string) => pulls.filter((p) => (!role || p.move === role) && (!who || p.who.includes(who)));
  const shown = waiting(move);
  return (
    <>
      <div class="pickers">
        <LabelledSegments name="Whose move" pressed={[move]} options={options(["", ...moves], (role) => `${roleName(role) || "All"} ${waiting(role).length}`)} onPick={(role) => navigate({ move: role || null })} />
        <Picker name="Waiting for" value={who} options={options(["", ...people], (login) => login || "Anyone")} onPick={(login) => navigate({ who: login || null })} />
      </div>
      <section class="panel">
        <div class="title">
          <h1>
            Pull requests <span class="detail">{shown.length < pulls.length ? `${integer(shown.length)} of ${integer(pulls.length)} open` : `${integer(pulls.length)} open`}</span>
          </h1>
        </div>
        {shown.length ? shown.map((pull) => <Item key={pull.number} pull={pull} />) : <p class="quiet">None waits for them.</p>}
      </section>
    </>
  );
}

function Item({ pull }: { pull: Pull }) {
  const { number, who, blockers, losses } = pull;
  return (
    <article class="pull" aria-label={`Pull request ${number}`}>
      <div>
        <h2>
          <Outside href={pull.url}>#{number}</Outside> {pull.title}
        </h2>
        <small>{[`by ${pull.author}`, pull.fork && "from a fork", pull.head.slice(0, 7), `updated ${moment(pull.updated_at)} UTC`].filter(Boolean).join(" · ")}</small>
        <p>
          <Tag word={statuses[pull.status] ?? pull.status} /> {pull.draft && <Tag word="draft" />}
        </p>
      </div>
      <div>
        <p>
          <strong>
            {roleName(pull.move)}'s move{who.length > 0 && ` (${who.join(", ")})`}.
          </strong>{" "}
          {withCode(pull.next)}
        </p>
        {losses.length > 0 && (
          <ul aria-label="What is worse than before">
            {losses.map((loss) => (
              <li key={loss}>
                <Tag word="worse" /> {withCode(loss)}
              </li>
            ))}
          </ul>
        )}
        {blockers.length > 0 && (
          <ul aria-label="What blocks it">
            {blockers.map(({ check, name, status, reason }) => (
              <li key={`${check} ${name}`}>
                <Tag word={status}>{status === "fail" ? "fails" : "needs a person"}</Tag> Check {check}, {name}: <span class="quiet">{reason}</span>
              </li>
            ))}
          </ul>
        )}
      </div>
      <Sweep pull={pull} />
    </article>
  );
}

function Sweep({ pull: { number, run, rows, evals } }: { pull: Pull }) {
  const plan = <small>{rows + evals ? `Plans ${count(rows, "row")} and ${count(evals, "eval")}` : "Plans no sweep"}</small>;
  if (!run) return <div>{plan}</div>;
  return (
    <div>
      <p>
        Run {run.stored ? <RunLink id={run.id} /> : run.id} <Tag word={run.state} /> <Labels of={[run]} /> {run.out_of_date && <Tag word="out_of_date" />}
      </p>
      <small>
        {!run.ended && <progress aria-label={`Points of pull request ${number}`} max={run.planned} value={run.measured} />} {integer(run.measured)} of {count(run.planned, "point")}{" "}
        {run.ended && run.stored && run.measured > 0 && <a href={link("/inference", { unofficialRun: run.id })}>Curves</a>}
      </small>
      {run.problems.map((problem) => (
        <small key={problem}>{problem}</small>
      ))}
      {plan}
    </div>
  );
}
