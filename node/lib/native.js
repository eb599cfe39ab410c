'use strict';

module.exports = require('../build').loadAddon();
