/* What the other headers share. */
#ifndef LATENT_MODULE_H
#define LATENT_MODULE_H

#include <latent/note.h>

#ifdef __cplusplus
#define LATENT_API_BEGIN \
	extern "C" {     \
	_Pragma("GCC visibility push(default)")
#define LATENT_API_END                \
	_Pragma("GCC visibility pop") \
	}
#else
#define LATENT_API_BEGIN _Pragma("GCC visibility push(default)")
#define LATENT_API_END _Pragma("GCC visibility pop")
#endif

#endif
