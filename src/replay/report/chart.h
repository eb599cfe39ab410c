/* Bars over time, in SVG. Its lengths are percentages, so it fits any width and its text keeps its
 * size. */
#pragma once

#include <stdio.h>

#include "replay/series.h"

enum chart_kind { CHART_TRAFFIC, CHART_TOUCHED };

/* The series has at least one step. */
void chart_write(FILE *output, const struct series *series, enum chart_kind kind);
