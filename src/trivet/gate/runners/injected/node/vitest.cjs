// Adds a reporter to vitest's command line.
'use strict';
const { describe, open, plant, relative } = require('./report.cjs');

const ours = require('path').join(__dirname, '../vitest');
// Given as a URL, since some versions of Vite load no file from outside the project.
const REPORTER = `export default class { constructor() { return process[Symbol.for('trivet.reporter')]; } }`;

exports.hook = () => {
  const isNameFilter = (word, index, all) =>
    /^(-t|--testNamePattern)(=|$)/.test(word) || /^(-t|--testNamePattern)$/.test(all[index - 1]);
  process.argv = process.argv.filter((word) => word !== '--watch' && word !== '-w'); // which outranks --run
  if (plant) process.argv = process.argv.filter((...place) => !isNameFilter(...place));
  const words = process.argv.slice(2);
  const report = open('vitest');
  if (['list', 'bench', 'init'].includes(words[0]) || words.some((word) => /^(-h|-v|--help|--version)$/.test(word))) {
    report.write({ idle: true });
    return;
  }
  process[Symbol.for('trivet.reporter')] = reporter(report);
  const usual = words.some((word) => word.startsWith('--reporter')) ? [] : ['--reporter=default'];
  const once = words.includes('--run') ? [] : ['--run']; // older versions watch even with no terminal
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  process.argv.splice(2 + end, 0, ...usual, ...once, `--reporter=data:text/javascript,${encodeURIComponent(REPORTER)}`);
};

function reporter(report) {
  let begun, finished, settings;
  function finish(files = [], errors = [], reason) {
    if (finished) return; // vitest 3 calls both the old hook and the new
    finished = true;
    // Projects may share a file, and its tests are told apart by their order, which must not depend on who ends first.
    const ordered = [...files].sort((one, other) => `${one.projectName}`.localeCompare(other.projectName));
    for (const file of ordered) recordSuite(report, file, file.filepath, []);
    for (const error of settings.dangerouslyIgnoreUnhandledErrors ? [] : errors) {
      report.error(error.VITEST_TEST_PATH ?? process.cwd(), describe(error), !files.length);
    }
    report.write({ finished: reason !== 'interrupted' });
  }

  return {
    onInit(vitest) {
      settings = vitest.config;
      process.on('exit', () => !begun && settings.passWithNoTests && finish());
      configure(vitest, report);
    },
    onPathsCollected: (paths) => (begun ||= paths?.length > 0),
    onTestRunStart: (specifications) => (begun ||= specifications.length > 0),
    onFinished: (files, errors) => finish(files, errors),
    onTestRunEnd: (modules, errors, reason) => finish(modules.map((module) => module.task), errors, reason),
  };
}

function configure(vitest, report) {
  // In a browser-like environment, Vite serves only files from the folders that it allows.
  for (const project of plant ? vitest.projects : []) {
    (project.vite ?? project.server).config.server.fs.allow.push(ours);
  }
  for (const config of new Set([vitest.config, ...vitest.projects.map((project) => project.config)])) {
    report.write({ support: [config.setupFiles, config.globalSetup ?? []].flat().map(relative) });
    config.bail = 0;
    if (!plant) continue;
    config.testNamePattern = new RegExp(plant);
    config.env = { ...config.env, TRIVET_PLANT: plant, TRIVET_PLANTED: `${__dirname}/planted.cjs` };
    config.setupFiles = [...config.setupFiles, `${ours}/plant.mjs`];
  }
}

const detailOf = (task) => (task.result?.errors ?? []).map(describe).join('\n');

function recordSuite(report, suite, file, names) {
  const { errors, hooks } = suite.result ?? {};
  const failedToSetUp = hooks?.beforeAll === 'run';
  if (errors?.length) report.error(file, detailOf(suite), !hooks || failedToSetUp);
  if (errors?.length && failedToSetUp) return; // vitest calls its tests skipped, like those that are meant to be
  for (const task of suite.tasks) (task.tasks ? recordSuite : recordTest)(report, task, file, [...names, task.name]);
}

function recordTest(report, test, file, names) {
  const state = test.result?.state;
  if (state === 'fail') report.test(file, names, 'failed', detailOf(test));
  else if (state === 'pass') report.test(file, names, test.fails ? 'xfailed' : 'passed');
  else if (state === 'skip' || ['skip', 'todo'].includes(test.mode)) report.test(file, names, 'skipped');
  else report.write({ collected: [`${relative(file)}::${names.join(' > ')}`] });
}
