import { ask } from "./bridge.js";

/**
 * @typedef {{sessionID: string}} Input
 * @typedef {{showToast(options: {body: {message: string, variant: string}}): Promise<unknown>}} Screen
 */

/** @param {{directory: string, client: {tui: Screen}}} context */
export const Nemesis = async ({ directory, client }) => {
	/** @param {Input | undefined} input @param {object} output @param {string} [event] */
	const send = async (input, output, event) => {
		const { answer, refusal } = await ask({ input, output, directory }, event);
		if (answer.systemMessage) {
			client.tui.showToast({ body: { message: String(answer.systemMessage), variant: "warning" } }).catch(() => {}); // the record has it too
		}
		return { refusal, news: answer.additionalContext };
	};
	/** The model's latest text in each session. @type {Map<string, string>} */
	const said = new Map();
	await send(undefined, {}, "start");
	return {
		"tool.execute.before": async (/** @type {Input} */ input, /** @type {object} */ output) => {
			said.delete(input.sessionID);
			const { refusal } = await send(input, output);
			if (refusal) throw new Error(refusal);
		},
		"tool.execute.after": async (/** @type {Input} */ input, /** @type {{output?: string, metadata?: {exit?: number}} | undefined} */ output) => {
			const { news } = await send(input, { output: output?.output, metadata: { exit: output?.metadata?.exit } }, "after");
			if (news && typeof output?.output === "string") output.output += `\n\n${news}`;
		},
		"experimental.text.complete": async (/** @type {Input} */ input, /** @type {{text: string}} */ output) => {
			said.set(input.sessionID, output.text);
		},
		event: async (/** @type {{event: {type: string, properties: Input}}} */ { event }) => {
			if (event.type !== "session.idle") return;
			const text = said.get(event.properties.sessionID);
			if (said.delete(event.properties.sessionID)) await send(event.properties, { text }, "end");
		},
	};
};
