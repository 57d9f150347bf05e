/* All of latent's library. Each mechanism's header can also be included alone. */
#ifndef LATENT_LATENT_H
#define LATENT_LATENT_H

#include <latent/alternative.h>
#include <latent/call.h>
#include <latent/hook.h>
#include <latent/key.h>
#include <latent/log.h>
#include <latent/promote.h>
#include <latent/record.h>
#include <latent/smp.h>
#include <latent/text.h>
#include <latent/tracepoint.h>

#endif
