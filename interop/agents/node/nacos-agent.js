// Drives the Nacos Node SDK.
"use strict";

// The SDK reads the machine's own address as it loads, and has no option for it.
Object.assign(require("address"), { ip: () => "127.0.0.1" });

const { DataClient, NacosNamingClient } = require("nacos");
const { emit, serve } = require("./line-protocol");

/** @import {Client, Request} from "./line-protocol" */

const GROUP = "DEFAULT_GROUP";
const logger = new console.Console(process.stderr);

/**
 * Makes one SDK object for each client, on first use.
 * @template Service
 * @param {(client: Client) => Service} connect
 * @returns {(request: Request) => Promise<Service>}
 */
function perClient(connect) {
  const services = new Map();
  return async ({ client }) => {
    if (!services.has(client.id)) {
      services.set(client.id, connect(client));
      services.get(client.id).on("error", logger.error);
    }
    await services.get(client.id).ready();
    return services.get(client.id);
  };
}

const naming = perClient(
  ({ server, username, password }) =>
    new NacosNamingClient({ logger, serverList: server, username, password }),
);

// NacosConfigClient is DataClient shared between processes over a fixed port, which would join
// the agents of unrelated scenarios.
const config = perClient(
  ({ id, server, username, password }) =>
    new DataClient({ serverAddr: server, username, password, cacheDir: `cache-${id}` }),
);

/** @param {Request} request */
function instanceOf({ instance }) {
  return { ...instance, instanceId: "", enabled: true };
}

serve({
  register: async (r) => (await naming(r)).registerInstance(r.name, instanceOf(r)),
  deregister: async (r) => (await naming(r)).deregisterInstance(r.name, instanceOf(r)),
  query: async (r) => (await naming(r)).getAllInstances(r.name, GROUP, "", false),
  subscribe: async (r) => (await naming(r)).subscribe(r.name, (hosts) => emit(r.feed, hosts)),
  get_config: async (r) => (await (await config(r)).getConfig(r.name, GROUP, {})) ?? "",
  publish_config: async (r) => (await config(r)).publishSingle(r.name, GROUP, r.content),
  remove_config: async (r) => (await config(r)).remove(r.name, GROUP, {}),
  listen_config: async (r) => {
    /** @param {string | null} content */
    const listener = (content) => emit(r.feed, content ?? "");
    (await config(r)).subscribe({ dataId: r.name, group: GROUP }, listener);
  },
});
