/* The forms in which a finished replay is told. */
#pragma once

#include <stdio.h>

#include "replay/replay.h"

void report_text(FILE *output, const struct replay *replay);
void report_json(FILE *output, const struct replay *replay);
void report_html(FILE *output, const struct replay *replay);

/* One JSON line for the latest request, during the replay. */
void report_decision(FILE *output, const struct replay *replay, const struct log_entry *entry);
