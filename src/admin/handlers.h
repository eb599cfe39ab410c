/* The handlers that routes.c lists. */
#pragma once

#include "admin/call.h"

admin_handler handle_limits;     /* GET /api/limits */
admin_handler handle_key_get;    /* each of these four has LIMIT/keys/KEY as its tail */
admin_handler handle_key_put;    /* sets an override */
admin_handler handle_key_post;   /* credits */
admin_handler handle_key_delete; /* resets; with LIMIT/overrides/KEY, lifts the override */
admin_handler handle_overrides;
admin_handler handle_bans_get;
admin_handler handle_bans_post;
admin_handler handle_bans_delete;
admin_handler handle_order_delete; /* its tail is an id */
admin_handler handle_why;
admin_handler handle_metrics;
admin_handler handle_top;
admin_handler handle_stats;
admin_handler handle_dashboard; /* its tail is a file's name, except at / */
admin_handler handle_overload_get;
admin_handler handle_overload_put; /* these two have an upstream's name as their tail */
admin_handler handle_overload_delete;
