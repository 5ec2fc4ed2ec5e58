// The agent's side of the line protocol that interop/README.md describes.
"use strict";

const readline = require("node:readline");

/**
 * @typedef {{id: number, server: string, username: string, password: string}} Client
 * @typedef {{ip: string, port: number, healthy: boolean, ephemeral: boolean, metadata: object}} Instance
 * @typedef {{op: string, client: Client, name: string, instance: Instance, content: string,
 *   channel: string, feed: number}} Request
 */

/** @param {object} message */
function send(message) {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

/**
 * Reports what the SDK told the listener of a feed.
 * @param {number} feed
 * @param {unknown} value
 */
function emit(feed, value) {
  send({ feed, value });
}

/**
 * Answers requests until standard input ends, then ends the process.
 * @param {Record<string, (request: Request) => unknown>} operations
 */
async function serve(operations) {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    /** @type {Request} */
    const request = JSON.parse(line);
    try {
      send({ result: (await operations[request.op](request)) ?? null });
    } catch (error) {
      console.error(error);
      send({ error: String(error) });
    }
  }
  process.exit(0);
}

module.exports = { emit, serve };
