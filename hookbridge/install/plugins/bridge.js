// Written by `nemesis setup`, and removed by `nemesis uninstall`.
import { spawn } from "node:child_process";

const command = ["BRIDGE"];
/** The bridge gives up sooner, in milliseconds. */
const patience = 88_000;

/**
 * Sends a payload to nemesis-hook. It never rejects: `refusal` is set unless the bridge succeeded.
 * @param {object} payload
 * @param {string} [event] one that only reports
 * @returns {Promise<{answer: Record<string, unknown>, refusal?: string}>}
 */
export function ask(payload, event) {
	return new Promise((resolve) => {
		const fail = (/** @type {unknown} */ cause) =>
			resolve({ answer: {}, refusal: `nemesis-hook failed (${cause}), so this call is blocked. Tell the user to run: nemesis doctor` });
		try {
			const input = JSON.stringify(payload);
			const [program = "", ...args] = command;
			const child = spawn(program, event ? [...args, event] : args, { timeout: patience, killSignal: "SIGKILL" });
			let output = "";
			let complaint = "";
			child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
			child.stderr.setEncoding("utf8").on("data", (text) => (complaint += text));
			child.stdin.on("error", () => {}); // the status tells
			child.on("error", fail);
			child.on("close", (status, signal) => {
				try {
					if (status === 0) resolve({ answer: JSON.parse(output || "{}") });
					else if (status === 2 && complaint) resolve({ answer: {}, refusal: complaint.trim() });
					else fail(signal ?? `status ${status}`);
				} catch (error) {
					fail(error);
				}
			});
			child.stdin.end(input);
		} catch (error) {
			fail(error);
		}
	});
}
