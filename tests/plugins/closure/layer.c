/* Two libraries, of which the upper uses the lower and is not linked against it. */
#ifdef LOWER
int lower_value;
#else
extern int lower_value;
int upper_value(void) { return lower_value; }
#endif
