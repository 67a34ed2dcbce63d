/* routers.h: the bundled traffic routers. docs/routers.md describes them. */
#pragma once

#include <sluice/plugin.h>

extern const sluice_plugin alb_router;
extern const sluice_plugin gateway_api_router;
extern const sluice_plugin istio_router;
extern const sluice_plugin nginx_router;
extern const sluice_plugin traefik_router;
