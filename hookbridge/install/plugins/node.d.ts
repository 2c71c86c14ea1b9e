// The part of Node's API that the plugins use.
declare module "node:child_process" {
	interface Output {
		setEncoding(encoding: "utf8"): Output;
		on(event: "data", listener: (text: string) => void): void;
	}
	interface Child {
		stdin: { on(event: "error", listener: () => void): void; end(text: string): void };
		stdout: Output;
		stderr: Output;
		on(event: "error", listener: (error: Error) => void): void;
		on(event: "close", listener: (status: number | null, signal: string | null) => void): void;
	}
	export function spawn(program: string, args: string[], options: { timeout: number; killSignal: string }): Child;
}
