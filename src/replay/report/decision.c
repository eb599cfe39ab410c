#include "base/json_text.h"
#include "replay/report/report.h"

static void add_milliseconds(struct text *line, span opening, int64_t duration_ns) {
    text_add(line, opening);
    if (duration_ns == RETRY_NEVER) {
        text_add(line, SPAN("null"));
    } else {
        text_add_decimal(line, ((uint64_t)duration_ns + MILLISECOND_NS - 1) / MILLISECOND_NS);
    }
}

void report_decision(FILE *output, const struct replay *replay, const struct log_entry *entry) {
    enum { PATH_LENGTH_MAX = 4096 };
    const struct pipeline *pipeline = &replay->trial.tally->driver->pipeline;
    const bool allowed = pipeline->outcome == REQUEST_ALLOWED;
    char buffer[6 * PATH_LENGTH_MAX + 1024];
    struct text line = text_over(buffer, sizeof buffer);
    text_add(&line, SPAN("{\"line\":"));
    text_add_decimal(&line, entry->facts.line);
    if (replay->survey.file_count > 1) {
        text_add(&line, SPAN(",\"file\":"));
        text_add_json_string(&line, span_of(replay->survey.paths[entry->facts.file]));
    }
    text_add(&line, allowed ? SPAN(",\"allowed\":true") : SPAN(",\"allowed\":false"));
    text_add(&line, SPAN(",\"outcome\":"));
    text_add_json_string(&line, request_outcome_word(pipeline->outcome));
    if (pipeline->described != NULL) {
        text_add(&line, SPAN(",\"limit\":"));
        text_add_json_string(&line, pipeline->described->limit->name);
        text_add(&line, SPAN(",\"remaining\":"));
        text_add_decimal(&line, pipeline->numbers->remaining);
    } else {
        text_add(&line, SPAN(",\"limit\":null,\"remaining\":null"));
    }
    add_milliseconds(&line, SPAN(",\"retry_after_ms\":"),
                     allowed                                ? 0
                     : pipeline->outcome == REQUEST_LIMITED ? pipeline->numbers->retry_after_ns
                     : pipeline->outcome == REQUEST_SHED    ? SECOND_NS
                                                            : RETRY_NEVER);
    add_milliseconds(&line, SPAN(",\"delay_ms\":"), pipeline->delay_ns);
    if (pipeline->shadow_refuser != NULL) {
        text_add(&line, SPAN(",\"shadow\":"));
        text_add_json_string(&line, pipeline->shadow_refuser->name);
    }
    text_add(&line, entry->facts.late ? SPAN(",\"late\":true}\n") : SPAN("}\n"));
    fwrite(line.data, 1, line.length, output);
}
