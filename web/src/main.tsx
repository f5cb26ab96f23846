import { render } from "preact";
import { link, useAddress } from "./address";
import { Calculator } from "./calculator/Calculator";
import { Evaluation } from "./evaluation/Evaluation";
import { Exported, type Report } from "./Exported";
import { History } from "./history/History";
import { Inference } from "./inference/Inference";
import { sharedParameters } from "./parts/scope";
import { Pulls } from "./pulls/Pulls";
import { Reliability } from "./reliability/Reliability";
import { useRoute } from "./route";
import { RunPage } from "./runs/RunPage";
import { Runs } from "./runs/Runs";
import "./page.css";
import "./chart/chart.css";
import "./pages.css";

// The server answers each of these paths, and /runs/ID, with the same document.
// A page that shares takes the model, workload, filters and prices along to the next.
const pages = [
  { path: "/inference", name: "Inference", Page: Inference, shares: true },
  { path: "/calculator", name: "Calculator", Page: Calculator, shares: true },
  { path: "/historical", name: "History", Page: History, shares: true },
  { path: "/evaluation", name: "Evaluation", Page: Evaluation, shares: false },
  { path: "/reliability", name: "Reliability", Page: Reliability, shares: false },
  { path: "/runs", name: "Runs", Page: Runs, shares: false },
  { path: "/pulls", name: "Pull requests", Page: Pulls, shares: false },
] as const;

function App() {
  const address = useAddress();
  const current = pages.find((page) => location.pathname.startsWith(page.path)) ?? pages[0];
  const Page = location.pathname.startsWith("/runs/") ? RunPage : current.Page;
  const shared = Object.fromEntries(sharedParameters.map((name) => [name, (current.shares && address.text(name)) || null]));
  const bot = useRoute("pulls").data?.bot;
  const offered = pages.filter((page) => page.path !== "/pulls" || page === current || bot);
  return (
    <>
      <header>
        <span class="brand">
          <img src="/assets/icon.svg" alt="" width="22" height="22" />
          infersweep
        </span>
        <nav>
          {offered.map((page) => (
            <a key={page.path} href={link(page.path, page.shares ? shared : {})} aria-current={page === current ? "page" : undefined}>
              {page.name}
            </a>
          ))}
        </nav>
      </header>
      <main>
        <Page address={address} />
      </main>
      <footer>
        <a href="/assets/notices.txt">Third-party licences</a>
      </footer>
    </>
  );
}

function File({ report }: { report: Report }) {
  return <Exported report={report} address={useAddress()} />;
}

const root = document.getElementById("app") ?? document.body;
const exported = document.getElementById("exported")?.textContent;
root.replaceChildren();
render(exported ? <File report={JSON.parse(exported) as Report} /> : <App />, root);
