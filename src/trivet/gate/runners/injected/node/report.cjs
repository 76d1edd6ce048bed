// Writes one runner's report. Functions are bound now, because tests may replace them.
'use strict';
const { existsSync, openSync, readFileSync, writeSync } = require('fs');
const path = require('path');
const { stringify } = JSON;

const folder = path.dirname(__dirname);
const setting = (name) => (existsSync(`${folder}/${name}`) ? readFileSync(`${folder}/${name}`, 'utf8') : undefined);
const root = setting('root');

exports.plant = setting('plant');
exports.title = setting('title');
exports.isOutermost = () => Boolean(process.env.TRIVET_REPORTERS);
exports.relative = (file) => path.relative(root, file) || '.';

exports.open = (runner) => {
  const report = openSync(`${folder}/reports/${Date.now()}000000-${process.pid}.${runner}`, 'a');
  unhook();
  // The rest of the command may hold other runners.
  if (exports.plant) process.on('exit', () => (process.exitCode = 0));

  const write = (event) => writeSync(report, `${stringify(event, clean)}\n`);
  const writeCase = (source, suffix, fields) => {
    const file = exports.relative(source);
    write({ case: { id: file + suffix, file, ...fields } });
  };
  return {
    write,
    test(source, names, outcome, detail = '') {
      writeCase(source, `::${names.join(' > ')}`, { outcome, detail, title: names.join(' ') });
    },
    error(source, detail, hidesTests) {
      writeCase(source, hidesTests ? '' : '::(outside tests)', { outcome: 'failed', detail, load_error: true });
    },
  };
};

// Frees the environment of our hooks, so that runners that the tests start are not counted.
function unhook() {
  const given = process.env.TRIVET_REPORTERS;
  const additions = {
    TRIVET_REPORTERS: given,
    PATH: `${given}/bin:`,
    PYTHONPATH: `${given}/python`,
    NODE_OPTIONS: `--require "${given}/node_modules/preload.cjs"`,
  };
  for (const [name, ours] of Object.entries(additions)) {
    const rest = (process.env[name] || '').split(ours).join('').replace(/^[: ]/, '');
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
  if (/\/reports\/pytest\.junit'?$/.test(process.env.PYTEST_ADDOPTS)) delete process.env.PYTEST_ADDOPTS;
}

// Colours are noise, and half of a surrogate pair is not valid in a report.
function clean(_, value) {
  return typeof value === 'string' ? Buffer.from(value.replace(/\x1b\[[\d;]*m/g, '')).toString() : value;
}

// Keeps the message and the project's own frames.
exports.describe = (error) => {
  const [message, stack] = [error?.message, error?.stack ?? error].map((part) => String(part ?? ''));
  const text = stack.includes(message) ? stack : `${message}\n${stack}`;
  const isForeign = (line) => /^\s+at /.test(line) && (/node:|node_modules/.test(line) || line.includes(folder));
  return text.split('\n').filter((line) => !isForeign(line)).join('\n');
};
