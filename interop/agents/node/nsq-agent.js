// Drives nsqjs's reader.
"use strict";

const { Reader } = require("nsqjs");
const { emit, serve } = require("./line-protocol");

serve({
  consume: ({ client, name, channel, feed }) => {
    const reader = new Reader(name, channel, {
      lookupdHTTPAddresses: client.server,
      lookupdPollInterval: 1,
      maxInFlight: 100,
    });
    reader.on("error", console.error);
    reader.on("message", (message) => {
      emit(feed, message.body.toString());
      message.finish();
    });
    reader.connect();
  },
});
