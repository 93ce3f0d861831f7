#!/usr/bin/env -S node --
// Starts the native command. Where install scripts run, install.cjs puts that command in this file's place.
// Without the `--` above, Node would read our `--env-file` itself: it would empty a pipe, and obey NODE_OPTIONS there.
const { spawn } = require("node:child_process");
const { fstatSync } = require("node:fs");
const { constants } = require("node:os");
const { join } = require("node:path");
const { isatty } = require("node:tty");
const { nativeFolder } = require("../dist/platform.js");

function fail(error) {
  console.error(`envsieve: error[engine]: ${error.message}`);
  process.exit(125);
}

function endLike(code, signal) {
  if (signal === null) process.exit(code);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
  // Node ignores some signals, such as SIGPIPE.
  process.exit(128 + constants.signals[signal]);
}

/** The standard streams, and each descriptor that an argument names, as `--env-file <(…)` and `--keep-fd` do. */
function descriptors(words) {
  const stdio = ["inherit", "inherit", "inherit"];
  for (const [, numbers] of words.join(" ").matchAll(/(?:\/dev\/fd\/|\/proc\/self\/fd\/|--keep-fd[= ])([\d,]+)/g)) {
    for (const number of numbers.split(",").map(Number)) {
      if (number > 2 && isOpen(number)) stdio[number] = number;
    }
  }
  return Array.from(stdio, (stream) => stream ?? "ignore");
}

function isOpen(descriptor) {
  try {
    return Boolean(fstatSync(descriptor));
  } catch {
    return false;
  }
}

process.on("uncaughtException", fail);
// A terminal sends these signals to the whole process group, so forwarding them would deliver them twice.
const fromTerminal = [0, 1, 2].some(isatty) ? ["SIGINT", "SIGQUIT"] : [];
for (const signal of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"]) {
  process.on(signal, () => {
    if (!fromTerminal.includes(signal)) child.kill(signal);
  });
}
const words = process.argv.slice(2);
const child = spawn(join(nativeFolder(), "envsieve"), words, { stdio: descriptors(words) });
child.on("exit", endLike);
