// SPDX-License-Identifier: LGPL-2.1-or-later
#include "eh_frame.h"
#include "go_symbols.h"
#include "kernel.h"
#include "loader.h"
#include "plt.h"
#include "radix_sort.h"
#include "search.h"
#include "symbols.h"

/* The assumed size of the last symbol if it has none, as in kallsyms */
#define LAST_SYMBOL_SIZE 4096

/* Enough for a kernel or a compiler. Unused capacity costs nothing, and growing copies the array. */
#define RESERVED_CANDIDATES (1 << 18)

/* A table of up to this many does not repay the clearing of a huge page. */
#define SMALL_CANDIDATE_COUNT (1 << 14)

static void collect_symtab(struct dso *dso, GArray *candidates)
{
	const struct dso_image *image = dso->image;
	/* Without .symtab, libdwfl reads .gnu_debugdata and the dynamic symbols. */
	const struct elf_file *file = image_find_file_with_section(dso, ".symtab") ?: image->file;
	int count = dwfl_module_getsymtab(file->module);

	for (int i = 1; i < count; i++) {
		const struct segment *segment;
		struct symbol candidate = {};
		GElf_Word section;
		GElf_Sym symbol;
		int type, binding;

		candidate.raw_name = dwfl_module_getsym_info(
			file->module, i, &symbol, &candidate.start, &section, NULL, NULL);
		if (!candidate.raw_name || !symbol.st_name || section == SHN_UNDEF ||
		    section >= SHN_LORESERVE ||
		    (file->text_section && section != elf_ndxscn(file->text_section)))
			continue;
		type = GELF_ST_TYPE(symbol.st_info);
		binding = GELF_ST_BIND(symbol.st_info);
		candidate.start -= file->symbol_bias;
		segment = image_find_segment(image, candidate.start);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !segment ||
		    !segment->is_executable)
			continue;
		/* Arm marks code and data with $x and $d. Reading every name would be slow. */
		if (type == STT_NOTYPE && *candidate.raw_name == '$')
			continue;
		candidate.end = candidate.start + symbol.st_size;
		candidate.is_ifunc = type == STT_GNU_IFUNC;
		if (!symbol.st_size)
			candidate.rank = RANK_LABEL;
		else if (binding == STB_WEAK)
			candidate.rank = RANK_WEAK;
		else
			candidate.rank = binding == STB_LOCAL ? RANK_LOCAL : RANK_GLOBAL;
		g_array_append_val(candidates, candidate);
	}
}

static void collect_jit_functions(const struct dso_image *image, GArray *candidates)
{
	g_autoptr(GHashTable) seen_starts = g_hash_table_new(NULL, NULL);

	/* A perf map has no timestamps. Of several functions at one address, the latest is taken. */
	for (size_t i = image->jit_functions->len; i--;) {
		const struct jit_function *function =
			&g_array_index(image->jit_functions, struct jit_function, i);
		uint64_t start = function->code_offset ?: function->address;
		struct symbol candidate = { start, start + function->size, function->name,
					    .rank = RANK_GLOBAL };

		if (g_hash_table_add(seen_starts, GSIZE_TO_POINTER(candidate.start)))
			g_array_append_val(candidates, candidate);
	}
}

/* Among aliases perf's choice comes first, so that the two tools print the same names. */
static int compare_candidates(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	if (x->rank != y->rank || !x->raw_name)
		return (int)x->rank - (int)y->rank;
	return (int)(strspn(x->raw_name, "_") - strspn(y->raw_name, "_")) ?:
		       (int)(strlen(y->raw_name) - strlen(x->raw_name));
}

static uint64_t get_candidate_start(const void *candidate)
{
	return ((const struct symbol *)candidate)->start;
}

static void sort_candidates(GArray *candidates)
{
	struct symbol *sorted = (void *)candidates->data;
	size_t count = candidates->len;

	radix_sort(sorted, count, sizeof(*sorted), get_candidate_start);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end].start == sorted[first].start)
			end++;
		/* Most functions have one symbol, followed by their .eh_frame entry. */
		if (end - first > 1 + (sorted[end - 1].rank == RANK_NAMELESS))
			qsort(sorted + first, end - first, sizeof(*sorted), compare_candidates);
	}
}

/* Whether @next is an alias or a part of @last, the function before it. Adjusts @last in any case. */
static bool merge_candidate(struct symbol *last, const struct symbol *next)
{
	if (last->start == next->start) {
		if (last->end == last->start)
			last->end = next->end;
		last->is_ifunc |= next->is_ifunc;
		return true;
	}
	/* A label inside a function does not split it. */
	if (next->start < last->end && (next->end == next->start || !next->raw_name))
		return true;
	last->end = MIN(last->end, next->start);
	return false;
}

/* Turns the sorted @candidates into the symbols of @image. A symbol of unknown size stays empty. */
static void merge_candidates(struct dso_image *image, GArray *candidates)
{
	size_t candidate_count, count = 0;
	struct symbol *symbols = g_array_steal(candidates, &candidate_count);

	for_each_item(next, symbols, candidate_count) {
		if (next->end >= next->start &&
		    !(count && merge_candidate(&symbols[count - 1], next)))
			symbols[count++] = *next;
	}
	image->symbols = g_renew(struct symbol, symbols, count);
	image->symbol_count = count;
}

static void set_missing_sizes(const struct dso_image *image)
{
	for (size_t i = 0; i < image->symbol_count; i++) {
		struct symbol *symbol = &image->symbols[i];
		const struct segment *segment;

		if (symbol->end != symbol->start)
			continue;
		segment = image->file ? image_find_segment(image, symbol->start) : NULL;
		symbol->end = i + 1 < image->symbol_count ? symbol[1].start :
							    symbol->start + LAST_SYMBOL_SIZE;
		if (segment)
			symbol->end = MIN(symbol->end, segment->address + segment->size);
	}
}

/* Higher addresses are in the last bucket. @image has a symbol. */
static size_t get_bucket(const struct dso_image *image, uint64_t address)
{
	return MIN((address - image->symbols->start) >> image->bucket_shift, image->symbol_count);
}

/* A binary search of a compiler's symbols would miss the CPU cache at most of its steps. */
static void index_symbols(struct dso_image *image)
{
	const size_t count = image->symbol_count;

	image->symbol_buckets = g_new0(uint32_t, count + 2);
	if (count)
		image->bucket_shift = MIN(
			g_bit_storage((image->symbols[count - 1].start - image->symbols->start) /
				      count),
			63);
	for (size_t i = 0; i < count; i++)
		image->symbol_buckets[get_bucket(image, image->symbols[i].start) + 1]++;
	for (size_t i = 0; i <= count; i++)
		image->symbol_buckets[i + 1] += image->symbol_buckets[i];
}

static void load_symbols(struct dso *dso)
{
	g_autoptr(GArray) candidates =
		g_array_sized_new(FALSE, FALSE, sizeof(struct symbol), RESERVED_CANDIDATES);
	struct dso_image *image = dso->image;

	huge_page_advise(&g_array_index(candidates, struct symbol, SMALL_CANDIDATE_COUNT),
			 (RESERVED_CANDIDATES - SMALL_CANDIDATE_COUNT) * sizeof(struct symbol));
	if (image->file) {
		collect_symtab(dso, candidates);
		if (!image->file->text_section) {
			collect_plt(image, candidates);
			collect_eh_frame(image, candidates);
			collect_go_functions(image, candidates);
		}
	} else if (dso_is_kernel(dso)) {
		collect_kallsyms(dso, candidates);
	} else if (image->jit_functions) {
		collect_jit_functions(image, candidates);
	}
	sort_candidates(candidates);
	merge_candidates(image, candidates);
	set_missing_sizes(image);
	index_symbols(image);
	dso_release_pages(dso);
}

struct symbol *dso_get_symbols(struct dso *dso, size_t *count)
{
	struct dso_image *image = dso_get_image(dso);

	if (G_UNLIKELY(!image->symbol_buckets))
		load_symbols(dso);
	*count = image->symbol_count;
	return image->symbols;
}

static struct symbol *search_symbols(struct dso *dso, uint64_t address)
{
	size_t count;
	struct symbol *symbols = dso_get_symbols(dso, &count);
	const uint32_t *bucket;

	if (!count || address < symbols->start)
		return NULL;
	bucket = &dso->image->symbol_buckets[get_bucket(dso->image, address)];
	count = bucket[0] + count_keys_up_to(symbols + bucket[0], bucket[1] - bucket[0],
					     sizeof(*symbols), address);
	return address < symbols[count - 1].end ? &symbols[count - 1] : NULL;
}

struct symbol *dso_find_symbol(struct dso *dso, uint64_t address)
{
	struct symbol **last = &dso_get_image(dso)->last_found_symbol;

	if (!*last || address < (*last)->start || address >= (*last)->end)
		*last = search_symbols(dso, address);
	return *last;
}

GPtrArray *dso_find_symbols(struct dso *dso, const char *raw_name)
{
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	GPtrArray *symbols = g_ptr_array_new();

	if (dso_get_image(dso)->file)
		collect_symtab(dso, candidates);
	for_each_element(const struct symbol, candidate, candidates) {
		size_t length = strcspn(candidate->raw_name, "@");
		struct symbol *symbol;

		if (strncmp(candidate->raw_name, raw_name, length) != 0 || raw_name[length])
			continue;
		symbol = dso_find_symbol(dso, candidate->start);
		if (symbol && symbol->start == candidate->start &&
		    !g_ptr_array_find(symbols, symbol, NULL))
			g_ptr_array_add(symbols, symbol);
	}
	return symbols;
}
