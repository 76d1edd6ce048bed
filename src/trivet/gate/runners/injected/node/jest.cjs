// Adds a reporter to jest's configuration once jest has worked that out, so that the project's own reporters stay.
'use strict';
const Module = require('module');
const { describe, isOutermost, open, plant, relative } = require('./report.cjs');

const HOOKS = ['globalSetup', 'globalTeardown', 'testEnvironment', 'testRunner', 'runner', 'resolver'];
const OUTCOMES = { passed: 'passed', failed: 'failed' };
let report, begun, projects;

class Reporter {
  constructor() {
    this.held = projects.map(() => []);
  }

  onRunStart() {
    begun = true;
  }

  // Projects may share a file, and its tests are told apart by their order, which must not depend on who ends first.
  onTestResult({ context }, result) {
    const place = projects.indexOf(identity(context.config));
    if (place > 0) this.held[place].push(result);
    else record(result);
  }

  onRunComplete(_, { wasInterrupted }) {
    this.held.flat().forEach(record);
    report.write({ finished: !wasInterrupted });
  }
}

const identity = (config) => config.id ?? config.name; // the latter before jest 28

function record({ testFilePath, testResults, testExecError, failureMessage }) {
  if (testExecError) report.error(testFilePath, describe(failureMessage || testExecError), !testResults.length);
  for (const { ancestorTitles, title, status, failing, failureMessages } of testResults) {
    const outcome = failing && status === 'passed' ? 'xfailed' : (OUTCOMES[status] ?? 'skipped');
    report.test(testFilePath, [...ancestorTitles, title], outcome, failureMessages.map(describe).join('\n'));
  }
}

function instrument({ globalConfig, configs, ...rest }) {
  const named = configs.flatMap((config) => [
    ...config.setupFiles,
    ...config.setupFilesAfterEnv,
    ...config.transform.map(([, transformer]) => transformer),
    ...HOOKS.map((key) => config[key]),
  ]);
  const support = [...named, globalConfig.testResultsProcessor].filter((file) => file?.startsWith('/')).map(relative);
  report.write({ support: support.filter((file) => !/^\.\.\/|node_modules\//.test(file)) });

  projects = configs.map(identity);
  const mayFindNone = globalConfig.passWithNoTests || globalConfig.onlyChanged || globalConfig.lastCommit;
  if (mayFindNone) process.on('exit', () => begun || report.write({ finished: true }));
  const reporters = [...(globalConfig.reporters ?? [['default', {}]]), [__filename, {}]];
  globalConfig = { ...globalConfig, reporters, bail: 0 };
  if (plant) {
    Object.assign(globalConfig, { testNamePattern: plant, collectCoverage: false, testFailureExitCode: 0 });
    configs = configs.map((config) => ({
      ...config,
      globals: { ...config.globals, trivetPlant: plant },
      setupFilesAfterEnv: [...config.setupFilesAfterEnv, `${__dirname}/jest-plant.cjs`],
      transformIgnorePatterns: [...config.transformIgnorePatterns, '/node_modules/(jest-plant|planted)\\.cjs$'],
    }));
  }
  return { ...rest, configs, globalConfig: Object.freeze(globalConfig) };
}

module.exports = Reporter;
module.exports.hook = () => {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== 'jest-config') return loaded;
    const readConfigs = (options, ...rest) => {
      if (!isOutermost()) return loaded.readConfigs(options, ...rest);
      report = open('jest');
      if (options.listTests || options.showConfig || options.clearCache) report.write({ idle: true });
      const read = loaded.readConfigs(options, ...rest);
      return read.then ? read.then(instrument) : instrument(read);
    };
    return Object.create(loaded, { readConfigs: { value: readConfigs } });
  };
};
