/* Runs a JavaScript file with Duktape and prints its value. */
#include <stdio.h>

#include <duktape.h>

int main(int argc, char **argv)
{
	static char source[1 << 16];
	FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
	duk_context *context;
	int failed;

	if (!file)
		return 2;
	source[fread(source, 1, sizeof(source) - 1, file)] = 0;
	fclose(file);
	context = duk_create_heap_default();
	duk_push_string(context, argc > 2 ? argv[2] : "1");
	duk_put_global_string(context, "rounds");
	failed = duk_peval_string(context, source);
	puts(duk_safe_to_string(context, -1));
	duk_destroy_heap(context);
	return failed;
}
