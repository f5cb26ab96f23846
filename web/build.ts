// Writes dist/: the bundle, and the licences of the packages that went into it.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

rmSync("dist", { recursive: true, force: true });
const { metafile } = buildSync({
  entryPoints: ["src/main.tsx", "src/index.html", "src/icon.svg"],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".html": "copy", ".svg": "copy" },
  banner: { js: "/* Third-party licences: notices.txt */" },
  metafile: true,
  // The notices go by paths under node_modules, which may itself be a link.
  preserveSymlinks: true,
});

const bundled = Object.values(metafile.outputs)
  .flatMap((output) => Object.keys(output.inputs))
  .flatMap((path) => /^node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
const notices = [...new Set(bundled)].sort().map((name) => {
  const read = (file: string) => readFileSync(`node_modules/${name}/${file}`, "utf8");
  const { version } = JSON.parse(read("package.json")) as { version: string };
  return `${name} ${version}\n\n${read("LICENSE").trim()}\n`;
});
writeFileSync("dist/notices.txt", ["The dashboard's script holds code from these packages.\n", ...notices].join(`\n${"-".repeat(72)}\n\n`));
