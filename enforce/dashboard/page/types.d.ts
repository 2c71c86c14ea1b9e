// What the API gives. openapi.json describes it in full.

type Child = Node | string | false | null | undefined | Child[];

interface Problem { error: string; file?: string; line?: number }
interface Finding { rule: string; reason: string; verdict?: string }

interface Approval {
  id: string; kind: string; project: string; dir?: string; session: string; agent: string; tool?: string;
  subject: string; content?: string; truncated?: boolean; findings: Finding[]; checkpoint?: string; created: string; deadline?: string;
}

interface Entry {
  id: number; time: string; session: string; agent: string; project: string; kind: string; tool?: string; dir?: string;
  subject: string; verdict?: string; score: number; rules?: string[]; reason?: string; checkpoint?: string; mend?: string;
}

interface Session { id: string; agent: string; project: string; level: string; command?: string; started: string; ended?: string; status?: number }
interface Known { projects: string[]; agents: string[] }

type Counts = Record<string, number>;
interface Counted { name: string; count: number }
interface Span { start: string; verdicts: Counts; answers: Counts }
interface Charts { complete: boolean; spans: Span[]; verdicts: Counts; answers: Counts; rules: Counted[]; hosts: Counted[] }

interface Rule {
  id: string; verdict: string; enabled: boolean; severity: string; category: string; description: string; layer: string; origin: string; file?: string; line?: number;
}
interface Rules { rules: Rule[]; notices: string[]; problem: Problem | null }
interface Draft { path: string; text: string; version: string }
interface Opened { draft?: Draft; line?: number; rule?: string; examples?: string[] }
interface Trial { problem?: Problem | null; notices?: string[]; verdict?: string; score?: number; findings?: Finding[] }

interface Signal { type: string; line: number; evidence: string }
interface Item { id: string; path: string; project: string; time: string; size: number; sha256: string; signals: Signal[] }
interface Evidence { item: Item; lines: { number: number; text: string }[]; meanings: Record<string, string> }

interface Checkpoint { id: string; time: string; project: string; reason: string; partial?: boolean }
interface Change { change: string; kind: string; path: string; detail?: string }
interface Difference { checkpoint: Checkpoint; changes: Change[]; count: number; patch: string; truncated: boolean }

/** A page fills main. signal ends when the user leaves it. */
type Page = (main: HTMLElement, query: URLSearchParams, signal: AbortSignal) => Promise<void> | void;
