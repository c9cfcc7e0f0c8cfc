/* Every predefined type, and every operation on it as plain serial code. */
#include "random.h"
#include <wchar.h>

const char *const operation_names[] = {"sum",  "prod", "max",    "min",    "land", "lor",     "lxor", "band",
                                       "bor",  "bxor", "maxloc", "minloc", "user", "ordered", "none"};

static struct element elements[80];
static int element_count;

static void add(struct element element) {
    if (element.type == MPI_DATATYPE_NULL) return;
#ifdef _WIN32 /* The host's compiler has another long double than MinGW. */
    if (is_extended(&element)) return;
#endif
    elements[element_count++] = element;
}

#define SCALAR(type, group, form, c) \
    add((struct element){#type, type, group, sizeof(c), 1, {{form, sizeof(c), 0}}, false})
#define PARTS(name, type, group, first_form, first, second_form, second)                                                  \
    do {                                                                                                          \
        struct two { first a; second b; };                                                                        \
        add((struct element){name, type, group, sizeof(struct two), 2,                                           \
                             {{first_form, sizeof(first), 0}, {second_form, sizeof(second), offsetof(struct two, b)}}, \
                             false});                                                                             \
    } while (0)
#define TWO(type, ...) PARTS(#type, type, __VA_ARGS__)
#define COMPLEX_OF(type, c) PARTS(#type, type, COMPLEX, REAL, c, REAL, c)

static void add_record(void) {
    struct element record = {"record", MPI_DATATYPE_NULL, OPAQUE, 24, 3, {{UNSIGNED, 1, 0}, {REAL, 8, 8}, {SIGNED, 2, 16}}, true};
    MPI_Datatype parts[] = {MPI_UNSIGNED_CHAR, MPI_DOUBLE, MPI_SHORT}, unpadded;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, 8, 16}, parts, &unpadded);
    MPI_Type_create_resized(unpadded, 0, record.extent, &record.type);
    MPI_Type_commit(&record.type);
    MPI_Type_free(&unpadded);
    add(record);
}

/* Predefined for MPI's purposes, but with combiners of their own. */
static void add_fortran_kinds(void) {
    MPI_Datatype f90_integer, f90_real, f90_complex;
    MPI_Type_create_f90_integer(9, &f90_integer);
    MPI_Type_create_f90_real(15, MPI_UNDEFINED, &f90_real);
    MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &f90_complex);
    SCALAR(f90_integer, OPAQUE, SIGNED, int32_t);
    SCALAR(f90_real, OPAQUE, REAL, double);
    PARTS("f90_complex", f90_complex, OPAQUE, REAL, float, REAL, float);
}

void list_elements(void) {
    SCALAR(MPI_INT, C_INTEGER, SIGNED, int);
    SCALAR(MPI_DOUBLE, FLOATING, REAL, double);
    SCALAR(MPI_SIGNED_CHAR, C_INTEGER, SIGNED, char);
    SCALAR(MPI_SHORT, C_INTEGER, SIGNED, short);
    SCALAR(MPI_LONG, C_INTEGER, SIGNED, long);
    SCALAR(MPI_LONG_LONG, C_INTEGER, SIGNED, long long);
    SCALAR(MPI_UNSIGNED_CHAR, C_INTEGER, UNSIGNED, char);
    SCALAR(MPI_UNSIGNED_SHORT, C_INTEGER, UNSIGNED, short);
    SCALAR(MPI_UNSIGNED, C_INTEGER, UNSIGNED, int);
    SCALAR(MPI_UNSIGNED_LONG, C_INTEGER, UNSIGNED, long);
    SCALAR(MPI_UNSIGNED_LONG_LONG, C_INTEGER, UNSIGNED, long long);
    SCALAR(MPI_INT8_T, C_INTEGER, SIGNED, int8_t);
    SCALAR(MPI_INT16_T, C_INTEGER, SIGNED, int16_t);
    SCALAR(MPI_INT32_T, C_INTEGER, SIGNED, int32_t);
    SCALAR(MPI_INT64_T, C_INTEGER, SIGNED, int64_t);
    SCALAR(MPI_UINT8_T, C_INTEGER, UNSIGNED, uint8_t);
    SCALAR(MPI_UINT16_T, C_INTEGER, UNSIGNED, uint16_t);
    SCALAR(MPI_UINT32_T, C_INTEGER, UNSIGNED, uint32_t);
    SCALAR(MPI_UINT64_T, C_INTEGER, UNSIGNED, uint64_t);
    SCALAR(MPI_AINT, OTHER_INTEGER, SIGNED, MPI_Aint);
    SCALAR(MPI_OFFSET, OTHER_INTEGER, SIGNED, MPI_Offset);
    SCALAR(MPI_COUNT, OTHER_INTEGER, SIGNED, MPI_Count);
    SCALAR(MPI_FLOAT, FLOATING, REAL, float);
    SCALAR(MPI_LONG_DOUBLE, FLOATING, REAL, long double);
    SCALAR(MPI_C_BOOL, LOGICAL, UNSIGNED, bool);
    SCALAR(MPI_BYTE, BYTE, UNSIGNED, char);
    SCALAR(MPI_CHAR, OPAQUE, UNSIGNED, char);
    SCALAR(MPI_WCHAR, OPAQUE, UNSIGNED, wchar_t);
    SCALAR(MPI_PACKED, OPAQUE, UNSIGNED, char);
    COMPLEX_OF(MPI_C_FLOAT_COMPLEX, float);
    COMPLEX_OF(MPI_C_DOUBLE_COMPLEX, double);
    COMPLEX_OF(MPI_C_LONG_DOUBLE_COMPLEX, long double);
#if HAS_MPI_3
    SCALAR(MPI_CXX_BOOL, LOGICAL, UNSIGNED, bool);
    COMPLEX_OF(MPI_CXX_FLOAT_COMPLEX, float);
    COMPLEX_OF(MPI_CXX_DOUBLE_COMPLEX, double);
    COMPLEX_OF(MPI_CXX_LONG_DOUBLE_COMPLEX, long double);
#endif
    TWO(MPI_2INT, PAIR, SIGNED, int, SIGNED, int);
    TWO(MPI_SHORT_INT, PAIR, SIGNED, short, SIGNED, int);
    TWO(MPI_LONG_INT, PAIR, SIGNED, long, SIGNED, int);
    TWO(MPI_FLOAT_INT, PAIR, REAL, float, SIGNED, int);
    TWO(MPI_DOUBLE_INT, PAIR, REAL, double, SIGNED, int);
    TWO(MPI_LONG_DOUBLE_INT, PAIR, REAL, long double, SIGNED, int);
    add_record();
    if (sizes_fortran_kinds()) add_fortran_kinds();

    SCALAR(MPI_INTEGER, OTHER_INTEGER, SIGNED, int32_t);
    SCALAR(MPI_INTEGER1, OTHER_INTEGER, SIGNED, int8_t);
    SCALAR(MPI_INTEGER2, OTHER_INTEGER, SIGNED, int16_t);
    SCALAR(MPI_INTEGER4, OTHER_INTEGER, SIGNED, int32_t);
    SCALAR(MPI_INTEGER8, OTHER_INTEGER, SIGNED, int64_t);
    SCALAR(MPI_REAL, FLOATING, REAL, float);
    SCALAR(MPI_REAL4, FLOATING, REAL, float);
    SCALAR(MPI_REAL8, FLOATING, REAL, double);
    SCALAR(MPI_DOUBLE_PRECISION, FLOATING, REAL, double);
    SCALAR(MPI_LOGICAL, LOGICAL, UNSIGNED, int32_t);
    SCALAR(MPI_CHARACTER, OPAQUE, UNSIGNED, char);
#ifdef MPI_REAL16 /* Only moved, since the hosts disagree on its format. */
    SCALAR(MPI_REAL16, OPAQUE, REAL, long double);
#endif
    COMPLEX_OF(MPI_COMPLEX, float);
    COMPLEX_OF(MPI_COMPLEX8, float);
    COMPLEX_OF(MPI_COMPLEX16, double);
    COMPLEX_OF(MPI_DOUBLE_COMPLEX, double);
    TWO(MPI_2INTEGER, PAIR, SIGNED, int32_t, SIGNED, int32_t);
    TWO(MPI_2REAL, PAIR, REAL, float, REAL, float);
    TWO(MPI_2DOUBLE_PRECISION, PAIR, REAL, double, REAL, double);
}

bool is_extended(const struct element *element) { return element->field[0].size > 8; }

/* MPI 4.1, section 6.9.2. */
static bool allows(const struct element *element, enum operation operation) {
    int integers = 1 << C_INTEGER | 1 << OTHER_INTEGER;
    switch (operation) {
    case SUM: case PROD: return AMONG(element->group, integers | 1 << FLOATING | 1 << COMPLEX);
    case MAX: case MIN: return AMONG(element->group, integers | 1 << FLOATING);
    case LAND: case LOR: case LXOR: return AMONG(element->group, 1 << C_INTEGER | 1 << LOGICAL);
    case BAND: case BOR: case BXOR: return AMONG(element->group, integers | 1 << BYTE);
    case MAXLOC: case MINLOC: return element->group == PAIR;
    /* The user operations yield any bits, which a copy through an x87 register would alter. */
    case USER: case ORDERED: return !is_extended(element) && element->type != MPI_PACKED;
    default: return true;
    }
}

const struct element *draw_element(dice *d, enum operation operation) {
    for (;;) {
        const struct element *element = &elements[roll(d, one_in(d, 4) ? 2 : element_count)];
        if (allows(element, operation)) return element;
    }
}

MPI_Op built_in(enum operation operation) {
    return (MPI_Op[]){MPI_SUM,  MPI_PROD, MPI_MAX, MPI_MIN,  MPI_LAND,   MPI_LOR,
                      MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC}[operation];
}

#define READ(c) ({ c value; memcpy(&value, at + field->offset, sizeof value); value; })
#define WRITE(c) ({ c value = number; memcpy(at + field->offset, &value, sizeof value); })

static uint64_t read_bits(const struct field *field, const char *at) {
    int size = field->size;
    return size == 1 ? READ(uint8_t) : size == 2 ? READ(uint16_t) : size == 4 ? READ(uint32_t) : READ(uint64_t);
}

static void write_bits(const struct field *field, char *at, uint64_t number) {
    int size = field->size;
    size == 1 ? WRITE(uint8_t) : size == 2 ? WRITE(uint16_t) : size == 4 ? WRITE(uint32_t) : WRITE(uint64_t);
}

/* A long double holds every 64-bit integer exactly. */
static long double read_number(const struct field *field, const char *at) {
    if (field->form == REAL) return field->size == 4 ? READ(float) : field->size == 8 ? READ(double) : READ(long double);
    int unused = 64 - 8 * field->size;
    if (field->form == SIGNED) return (int64_t)(read_bits(field, at) << unused) >> unused;
    return read_bits(field, at);
}

static void write_number(const struct field *field, char *at, long double number) {
    if (field->form != REAL) write_bits(field, at, (int64_t)number);
    else field->size == 4 ? WRITE(float) : field->size == 8 ? WRITE(double) : WRITE(long double);
}

/*
 * One rank's element at a place in a call. Signed sums and products cannot overflow and real ones are exact, so that
 * every order of evaluation gives one result. Unsigned ones wrap.
 */
void generate(const struct element *element, enum operation operation, uint64_t place, int rank, int size, char *out) {
    int carry_bits = size <= 16 ? 4 : 7;
    for (int i = 0; i < element->fields; i++) {
        const struct field *field = &element->field[i];
        uint64_t bits = blend(place, 4 * rank + i);
        int safe_width = field->form == REAL ? 16 : 8 * field->size - carry_bits;
        int64_t moderate = (int64_t)bits >> (64 - safe_width);
        if (element->group == LOGICAL && operation < USER) write_bits(field, out, bits & 1);
        else if (operation == LAND || operation == LOR || operation == LXOR) write_bits(field, out, bits & 1 ? bits >> 1 : 0);
        else if (operation == MAXLOC || operation == MINLOC) write_number(field, out, i ? (int)(bits % 99) : moderate % 3);
        else if (operation == PROD && field->form != UNSIGNED && place % size != (unsigned)rank)
            write_number(field, out, place / size % size == (unsigned)rank ? 3 : bits & 1 ? 1 : -1);
        else if (operation == PROD && element->group == COMPLEX) write_number(field, out, moderate / 64);
        else if (field->form == REAL && (operation < USER || is_extended(element))) write_number(field, out, moderate / 4.0);
        else if (field->form == SIGNED && operation <= PROD) write_bits(field, out, moderate);
        else write_bits(field, out, operation == ORDERED ? bits | 0x1010101010101010u : bits);
    }
}

/* USER adds bytes. ORDERED reads a byte as the map x -> high * x + low modulo 16, and composes the maps. */
static void combine_bytes(const struct field *field, enum operation operation, const char *left, char *right) {
    for (int i = field->offset; i < field->offset + field->size; i++) {
        unsigned a = (unsigned char)left[i], b = (unsigned char)right[i];
        right[i] = operation == USER ? a + b : (a >> 4) * (b >> 4) << 4 | (((a >> 4) * b + a) & 15);
    }
}

static uint64_t combine_bits(enum operation operation, uint64_t a, uint64_t b) {
    switch (operation) {
    case SUM: return a + b;
    case PROD: return a * b;
    case LAND: return a && b;
    case LOR: return a || b;
    case LXOR: return !a != !b;
    case BAND: return a & b;
    case BOR: return a | b;
    default: return a ^ b;
    }
}

/* right = left OPERATION right */
void combine(const struct element *element, enum operation operation, const char *left, char *right) {
    const struct field *first = &element->field[0], *second = &element->field[1];
    if (operation >= USER) {
        for (int i = 0; i < element->fields; i++) combine_bytes(&element->field[i], operation, left, right);
        return;
    }
    bool largest = operation == MAX || operation == MAXLOC, smallest = operation == MIN || operation == MINLOC;
    if (first->form != REAL && !largest && !smallest) {
        write_bits(first, right, combine_bits(operation, read_bits(first, left), read_bits(first, right)));
        return;
    }
    bool two = element->fields == 2;
    long double a = read_number(first, left), b = read_number(first, right);
    long double a2 = two ? read_number(second, left) : 0, b2 = two ? read_number(second, right) : 0;
    if (largest || smallest) {
        if (a == b ? a2 < b2 : (a > b) == largest) memcpy(right, left, element->extent);
        return;
    }
    write_number(first, right, operation == SUM ? a + b : a * b - a2 * b2);
    if (two) write_number(second, right, operation == SUM ? a2 + b2 : a * b2 + a2 * b);
}

/* Overlooks the sign of a zero, the padding of a long double, and which bits mean true. */
bool same_value(const struct element *element, const char *a, const char *b) {
    for (const struct field *field = element->field; field < element->field + element->fields; field++) {
        if (!memcmp(a + field->offset, b + field->offset, field->size)) continue;
        if (element->type == MPI_LOGICAL && read_bits(field, a) == UINT32_MAX && read_bits(field, b) == 1) continue;
        if (field->form != REAL || read_number(field, a) != read_number(field, b)) return false;
    }
    return true;
}
