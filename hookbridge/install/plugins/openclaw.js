import { ask } from "./bridge.js";

/**
 * @typedef {{agentId?: string, sessionId?: string, sessionKey?: string}} Context
 * @typedef {{cwd?: string}} Settings
 * @typedef {object} Api
 * @property {{agents?: {defaults?: Settings, entries?: Record<string, Settings>}}} config
 * @property {{agent: {resolveAgentWorkspaceDir(config: object, agent: string): string}}} runtime
 * @property {{warn(message: string): void}} logger
 * @property {(event: string, handler: (event: Record<string, unknown>, context: Context) => Promise<object | undefined>, options?: object) => void} on
 */

/** Longer than our own wait, in milliseconds. */
const timeoutMs = 90_000;

export default {
	id: "nemesis",
	name: "nemesis",
	/** @param {Api} api */
	register(api) {
		/** @param {object} fields @param {Context} context @param {string} [event] */
		const send = async (fields, { agentId = "main", sessionId, sessionKey }, event) => {
			const { agents } = api.config;
			const cwd = agents?.entries?.[agentId]?.cwd ?? agents?.defaults?.cwd ?? api.runtime.agent.resolveAgentWorkspaceDir(api.config, agentId);
			const { answer, refusal } = await ask({ ...fields, sessionId, sessionKey, cwd }, event);
			if (answer.systemMessage) api.logger.warn(String(answer.systemMessage));
			if (event) return undefined;
			if (refusal) return { block: true, blockReason: refusal };
			return answer.requireApproval ? answer : undefined;
		};
		// Handlers of a lower priority run later, so this one sees what others have changed.
		api.on("before_tool_call", (call, context) => send(call, context), { timeoutMs, priority: -1000 });
		api.on("after_tool_call", (call, context) => send(call, context, "after"));
		api.on("before_agent_finalize", (turn, context) => send({ text: turn.lastAssistantMessage }, context, "end"));
	},
};
