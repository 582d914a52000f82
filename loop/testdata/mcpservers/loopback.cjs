// Loaded with --require, this keeps a Node server on loopback although it names
// no host, and writes the port that it got to stderr.
const net = require("node:net");

const listen = net.Server.prototype.listen;

/** @param {...unknown} args a port, and perhaps a host and a callback */
net.Server.prototype.listen = function (...args) {
  this.once("listening", () => console.error(`loopback port ${this.address().port}`));
  // With a host, listen binds later than it returns, and callers read the port at once.
  const handle = net._createServerHandle("127.0.0.1", Number(args[0]), 4);
  return listen.call(this, handle, ...args.filter((arg) => typeof arg === "function"));
};
