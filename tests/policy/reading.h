/* Reading policies in tests. The file is named p.yaml, and lies in a scratch folder. */
#pragma once

#include "support/unit.h"

#include "policy/policy.h"

#define ONE_ROUTE "routes: [{match: /*, respond: {}}]\n"

/* Fails the test on a fault. The policy lasts until the next call. */
const struct policy *read_valid(const char *yaml);

/* Fails the test if there is no fault. The text lasts until the next call. */
const char *faults_of(const char *yaml);

void assert_holds(const char *text, const char *piece);

/* Writes a file beside the policy. */
void write_file(const char *name, const char *contents);

/* The group's set-up and tear-down. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
