// Listens to node:test inside the process that runs a test file. A reporter given by flag would clash with the
// project's own, and would see a file that exits early as a test that passed.
'use strict';
const { readFileSync } = require('fs');
const { resolve } = require('path');
const { Readable } = require('stream');
const { fileURLToPath, pathToFileURL } = require('url');
const { describe, isOutermost, open, plant } = require('./report.cjs');

const [major, minor] = process.versions.node.split('.').map(Number);
const CAN_LISTEN = major > 18 || (major === 18 && minor >= 17);

exports.hook = () => {
  const flags = `${process.execArgv.join(' ')} `;
  const runsFiles = flags.includes('--test ') && !process.env.NODE_TEST_CONTEXT;
  if (runsFiles && !/test-isolation[= ]none/.test(flags)) {
    // Each child reports for itself. This empty report covers a run that finds no files.
    const environment = { ...process.env };
    open('node:test').write(CAN_LISTEN ? { finished: true } : { idle: true });
    Object.assign(process.env, environment);
    return;
  }
  const entry = runsFiles ? undefined : process.argv[1];
  let listener = process.env.NODE_TEST_CONTEXT ? new Listener(entry) : undefined;
  const { emit } = Readable.prototype;
  Readable.prototype.emit = function (type, data) {
    if (this.constructor.name === 'TestsStream') {
      if (!listener && isOutermost()) listener = new Listener(entry);
      listener?.hear(type, data, this);
    }
    return emit.apply(this, arguments);
  };
  if (plant) require('./node-test-plant.cjs')(() => listener || isOutermost());
};

class Listener {
  // `entry` is the one file whose tests run here. There is none if this process runs many.
  constructor(entry) {
    Object.assign(this, { entry, report: open('node:test'), names: [], queued: 0, reported: 0 });
    process.on('uncaughtExceptionMonitor', (error) => {
      this.crash ??= error;
      this.cutShort ||= !this.reported;
      // Until its reporters are ready, node:test dies of such an error without an `exit` event.
      if (!this.stream && hasLoadedNodeTest()) this.finish(1);
    });
    process.on('beforeExit', () => (this.drained = true));
    process.on('exit', (code) => this.finish(code));
  }

  hear(type, data, stream) {
    if (this.stream && stream !== this.stream) return; // as where a test calls run()
    const runsFiles = type === 'test:enqueue' && isWholeFile(data);
    if (runsFiles) this.entry = undefined;
    // Since Node 22, tests that a filter leaves out report to a stream of their own, to which nothing listens.
    if (!this.stream && !runsFiles && !stream.eventNames().length) return;
    this.stream = stream;
    if (type === 'test:enqueue') this.queued++;
    if (type === 'test:start') this.names.splice(data.nesting, Infinity, data.name);
    if (type === 'test:plan' && data.nesting === 0) this.planned = true;
    if (type === 'test:pass' || type === 'test:fail') this.record(data);
  }

  record(data) {
    const { report, entry } = this;
    const { error, type } = data.details ?? {};
    const outcome = outcomeOf(data);
    const detail = error ? describe(error.cause ?? error) : '';
    const file = entry ?? (data.file?.startsWith('file:') ? fileURLToPath(data.file) : data.file) ?? resolve(data.name);
    const inHook = error?.failureType === 'hookFailed';
    const isTest = type !== 'suite' && !(inHook && data.name === file) && (entry || !isWholeFile(data));
    this.reported++;
    this.failed ||= outcome === 'failed';
    if (isTest) report.test(file, [...this.names.slice(0, data.nesting), data.name], outcome, detail);
    else if (outcome === 'failed' && error.failureType !== 'subtestsFailed') report.error(file, detail, !inHook);
  }

  finish(code) {
    const { report, entry, stream, reported } = this;
    if (code && !this.failed) {
      const hidesTests = !this.planned || !reported || this.cutShort;
      report.error(entry ?? process.cwd(), describe(this.crash ?? `exited with ${code}`), hidesTests);
    }
    // With no test registered, a script is its own test. One that means to register some must not stop short.
    const isScript = !stream && !usesNodeTest(entry);
    if (isScript && !code) report.test(entry, ['(script)'], 'passed');
    const leftAtTheEnd = reported > 0 && reported >= this.queued && entry && isExiting(entry);
    report.write({ finished: Boolean(this.planned || code || isScript || (!stream && this.drained) || leftAtTheEnd) });
  }
}

// A reason may be the empty string.
function outcomeOf({ skip, todo, expectFailure, details }) {
  if (skip !== undefined && !details?.error) return 'skipped';
  if (todo !== undefined || expectFailure) return 'xfailed';
  return details?.error ? 'failed' : 'passed';
}

// Where one process runs many files, each is a test too, at the file's first character or nowhere.
function isWholeFile({ nesting, name, file, line = 1, column = 1 }) {
  return nesting === 0 && line === 1 && column === 1 && (file ? file === resolve(name) : /\.[cm]?[jt]s$/.test(name));
}

// Test files call process.exit to be rid of open handles. Code under test has no such excuse.
function isExiting(file) {
  const [, caller = ''] = /at process\.exit .*\n(.*)/.exec(new Error().stack) ?? [];
  return [file, pathToFileURL(file)].some((place) => caller.includes(`${place}:`));
}

const hasLoadedNodeTest = () => process.moduleLoadList.includes('NativeModule test');
const usesNodeTest = (file) => !file || hasLoadedNodeTest() || /["']node:test["']/.test(readFileSync(file));
