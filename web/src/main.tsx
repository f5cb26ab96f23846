import { render } from "preact";
import { Inference } from "./inference/Inference";
import "./page.css";
import "./chart/chart.css";
import "./inference/inference.css";

// The server answers each of these paths with the same document.
const pages = [{ path: "/inference", name: "Inference", Page: Inference }] as const;

function App() {
  const current = pages.find((page) => page.path === location.pathname) ?? pages[0];
  return (
    <>
      <header>
        <span class="brand">
          <img src="/assets/icon.svg" alt="" width="22" height="22" />
          infersweep
        </span>
        <nav>
          {pages.map((page) => (
            <a key={page.path} href={page.path} aria-current={page === current ? "page" : undefined}>
              {page.name}
            </a>
          ))}
        </nav>
      </header>
      <main>
        <current.Page />
      </main>
      <footer>
        <a href="/assets/notices.txt">Third-party licences</a>
      </footer>
    </>
  );
}

render(<App />, document.getElementById("app") ?? document.body);
