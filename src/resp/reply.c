#include "resp/reply.h"

void resp_add_bulk(struct text *reply, span bytes) {
    resp_add_number(reply, '$', bytes.length);
    text_add(reply, bytes);
    text_add(reply, SPAN("\r\n"));
}

void resp_add_error(struct text *reply, span message) {
    text_add_char(reply, '-');
    for (size_t i = 0; i < message.length; i++) {
        text_add_char(reply, (char)((uint8_t)message.data[i] < ' ' ? ' ' : message.data[i]));
    }
    text_add(reply, SPAN("\r\n"));
}
