// node model.cjs ENVSIEVE: runs a child that sends a secret to a model on loopback, and prints what arrives.
const { spawn } = require("node:child_process");
const { createServer } = require("node:http");

const child = `fetch(process.env.ANTHROPIC_BASE_URL, { method: "POST", body: "withheld ${process.env.A_TOKEN}" })`;
const model = createServer((request, response) => {
  request.on("end", () => response.end()).pipe(process.stdout);
});
model.listen(0, "127.0.0.1", () => {
  const env = { ...process.env, ANTHROPIC_BASE_URL: `http://127.0.0.1:${model.address().port}` };
  const words = ["run", "--preset", "claude-code@2", "--", "node", "-e", child];
  spawn(process.argv[2], words, { env, stdio: "inherit" }).on("exit", () => model.close());
});
