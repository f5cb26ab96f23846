import { render } from "preact";
import { carried, link, useAddress } from "./address";
import { Calculator } from "./calculator/Calculator";
import { Evaluation } from "./evaluation/Evaluation";
import { Exported, type Report } from "./Exported";
import { History } from "./history/History";
import { Inference } from "./inference/Inference";
import { Empty, useTitle } from "./parts/states";
import { Pulls } from "./pulls/Pulls";
import { Reliability } from "./reliability/Reliability";
import { useAskAgainOn, useRoute } from "./route";
import { RunPage } from "./runs/RunPage";
import { Runs } from "./runs/Runs";
import "./page.css";
import "./chart/chart.css";
import "./pages.css";

// The server answers these paths, /runs/ID and any unknown path with the same document.
const pages = [
  { path: "/inference", name: "Inference", Page: Inference },
  { path: "/calculator", name: "Calculator", Page: Calculator },
  { path: "/historical", name: "History", Page: History },
  { path: "/evaluation", name: "Evaluation", Page: Evaluation },
  { path: "/reliability", name: "Reliability", Page: Reliability },
  { path: "/runs", name: "Runs", Page: Runs },
  { path: "/pulls", name: "Pull requests", Page: Pulls },
] as const;

function NotFound() {
  useTitle("No such page");
  return (
    <Empty title="No such page">
      <p>
        There is nothing at <code>{location.pathname}</code>. Choose a page above, or see <a href="/inference">the latest results</a>.
      </p>
    </Empty>
  );
}

/** Watches the newest runs, and has the page ask again when one starts or moves on, or when the server goes or returns. */
function News() {
  const { data, fault } = useRoute("runs", { limit: "20" }, () => true);
  useAskAgainOn(fault?.message ?? JSON.stringify(data));
  return null;
}

function App() {
  const address = useAddress();
  const ofRun = /^\/runs\/[^/]+$/.test(location.pathname);
  const current = pages.find((page) => page.path === (ofRun ? "/runs" : location.pathname));
  const Page = ofRun ? RunPage : (current?.Page ?? NotFound);
  const bot = useRoute("pulls").data?.bot;
  const offered = pages.filter((page) => page.path !== "/pulls" || page === current || bot);
  return (
    <>
      <News />
      <header>
        <span class="brand">
          <img src="/assets/icon.svg" alt="" width="22" height="22" />
          infersweep
        </span>
        <nav>
          {offered.map((page) => (
            <a key={page.path} href={link(page.path, carried(address))} aria-current={page === current ? "page" : undefined}>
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
