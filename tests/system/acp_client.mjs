// An editor's side of the Agent Client Protocol: LIBRARY COMMAND...
// Opens a session in the current folder, sends one prompt and approves what the agent asks.
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";

const [library, program, ...words] = process.argv.slice(2);
const acp = await import(library);
const agent = spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
const client = {
  async requestPermission({ options }) {
    console.log("asked");
    const { optionId } = options.find((option) => option.kind === "allow_once");
    return { outcome: { outcome: "selected", optionId } };
  },
  async sessionUpdate() {},
};
const stream = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout));
const connection = new acp.ClientSideConnection(() => client, stream);
await connection.initialize({ protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
const { sessionId } = await connection.newSession({ cwd: process.cwd(), mcpServers: [] });
const { stopReason } = await connection.prompt({ sessionId, prompt: [{ type: "text", text: "go" }] });
console.log(stopReason);
agent.stdin.end();
agent.kill();
