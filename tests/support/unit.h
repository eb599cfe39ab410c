/* What every cmocka program includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/span.h"

#define assert_span_equal(actual, expected)                                                        \
    do {                                                                                           \
        const span actual_ = (actual);                                                             \
        if (!span_equal(actual_, span_of(expected))) {                                             \
            fail_msg("\"%.*s\" is not \"%s\"", SPAN_ARGS(actual_), (expected));                    \
        }                                                                                          \
    } while (0)
