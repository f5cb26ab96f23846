import { useRef, useState } from "preact/hooks";
import type { Launch } from "../api";

/** A shell command, with a button that copies it or else a hint. */
export function Command({ title, text, hint }: { title: string; text: string; hint?: string }) {
  const code = useRef<HTMLElement>(null);
  const [outcome, setOutcome] = useState("");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      // Over plain HTTP, browsers give the clipboard only to loopback.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setOutcome("Selected: copy it now");
    }
  };
  return (
    <div class="command">
      <div>
        <span>{title}</span>
        <small role="status">{hint ?? outcome}</small>
        {!hint && (
          <button type="button" onClick={() => void copy()}>
            Copy
          </button>
        )}
      </div>
      {/* Each word is a box, so that a line does not break at a flag's hyphen. */}
      <code ref={code}>{text.split(/(\s+)/).map((part, i) => (i % 2 ? part : <span key={i}>{part}</span>))}</code>
    </div>
  );
}

export function LaunchCommands({ commands, hint }: { commands: Launch[]; hint?: string }) {
  return <>{commands.map(({ role, line }) => <Command key={`${role ?? ""} ${line}`} title={role ? `Launch command, ${role}` : "Launch command"} text={line} hint={hint} />)}</>;
}
