/* Functions with awkward names, and __builtin_return_address in a default argument. */
namespace ns
{
struct Type {
	int operator[](int index);
	static int method(long value);
};

int Type::operator[](int index)
{
	return index;
}

int Type::method(long value)
{
	return (int)value + 1;
}
} // namespace ns

extern "C" {
int cloned(void) __asm__("_Z6clonedi.constprop.0.isra.0");
int promoted(void) __asm__("promoted.llvm.12345");
int rust(void) __asm__("_RNvCs1234_5crate4rust");
int quoted(void) __asm__("__aliased");
int aliased(void) __attribute__((weak, alias("__aliased")));
}

int cloned(void)
{
	return 2;
}

int promoted(void)
{
	return 3;
}

int rust(void)
{
	return 4;
}

int quoted(void)
{
	return 5;
}

static inline bool defaulted(void *caller = __builtin_return_address(0))
{
	return caller;
}

int main()
{
	return !defaulted();
}
