/* Turns a syntax error from libyaml into a fault that says what to write instead. */
#pragma once

#include <yaml.h>

#include "policy/faults.h"

void report_yaml_error(const yaml_parser_t *parser, span yaml, const char *source,
                       struct faults *faults);
