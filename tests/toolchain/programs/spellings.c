/* What a header in front of every source would collide with. */
#define version 3
#define start +

struct latent_note {
	char own;
};

int size = sizeof(__builtin_return_address(0)) start version;

void *caller(void)
{
	return (__builtin_return_address)(0);
}
