/* A plugin that knows nothing of latent. */
int constructed;

__attribute__((constructor)) static void construct(void)
{
	constructed = MARK;
}
