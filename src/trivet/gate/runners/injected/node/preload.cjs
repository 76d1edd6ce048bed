// Node loads this into every process of a check. It finds out which test runner, if any, the process is.
// The other files need Node 16; this one must load on any.
'use strict';
if (process.env.TRIVET_REPORTERS && parseInt(process.versions.node) >= 16 && require('worker_threads').isMainThread) {
  const program = require('path').basename(process.argv[1] || '');
  if (/^vitest(\.mjs)?$/.test(program)) {
    require('./vitest.cjs').hook();
  } else if (/^yarn(pkg|\.js|-[\d.]+\.c?js)?$/.test(program)) {
    keepShimsFirst();
  } else {
    require('./jest.cjs').hook();
    require('./node-test.cjs').hook();
  }
}

// Yarn gives scripts a `node` of its own, ahead of the shim that restores this hook after `NODE_OPTIONS=... jest`.
function keepShimsFirst() {
  const children = require('child_process');
  const { spawn } = children;
  children.spawn = function (...given) {
    const { env } = given.find((each) => each && each.env) || {};
    if (env && env !== process.env) env.PATH = `${process.env.TRIVET_REPORTERS}/bin:${env.PATH}`;
    return spawn.apply(this, given);
  };
}
