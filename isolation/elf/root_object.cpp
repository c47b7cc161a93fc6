#include "isolation/elf/root_object.hpp"

#include <elf.h>
#include <unistd.h>

#include <array>
#include <cstddef>

#include "isolation/elf/shared_object.hpp"

namespace bulkhead::elf {
namespace {

/// The part of the file whose size is fixed. The dynamic entries and the strings follow it.
struct Head {
  Elf64_Ehdr header;
  std::array<Elf64_Phdr, 3> segments;
  std::array<Elf64_Sym, 2> symbols;
  std::array<Elf64_Word, 6> hash;
  const void* variable;
};

}  // namespace

std::string write_root_object(const RootObject& root) {
  std::string strings(1, '\0');
  const auto intern = [&](const std::string& text) {
    const auto offset = static_cast<Elf64_Word>(strings.size());
    strings.append(text).push_back('\0');
    return offset;
  };
  const Elf64_Word symbol_name = intern(root.symbol);

  std::vector<Elf64_Dyn> dynamic;
  const auto add = [&](Elf64_Sxword tag, Elf64_Xword value) { dynamic.push_back({tag, {value}}); };
  for (const std::string& needed : root.needed) add(DT_NEEDED, intern(needed));
  if (!root.rpath.empty()) add(DT_RPATH, intern(root.rpath));
  add(DT_HASH, offsetof(Head, hash));
  add(DT_SYMTAB, offsetof(Head, symbols));
  add(DT_SYMENT, sizeof(Elf64_Sym));
  add(DT_STRSZ, strings.size());
  const std::size_t dynamic_size = (dynamic.size() + 2) * sizeof(Elf64_Dyn);
  add(DT_STRTAB, sizeof(Head) + dynamic_size);
  add(DT_NULL, 0);

  const std::size_t size = sizeof(Head) + dynamic_size + strings.size();
  const auto page = static_cast<Elf64_Xword>(getpagesize());
  constexpr Elf64_Word read_write = PF_R | PF_W;
  const Head head{
      .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                             EV_CURRENT},
                 .e_type = ET_DYN,
                 .e_machine = native_machine(),
                 .e_version = EV_CURRENT,
                 .e_phoff = offsetof(Head, segments),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_phentsize = sizeof(Elf64_Phdr),
                 .e_phnum = 3},
      .segments = {{{PT_LOAD, read_write, 0, 0, 0, size, size, page},
                    {PT_DYNAMIC, read_write, sizeof(Head), sizeof(Head), sizeof(Head), dynamic_size,
                     dynamic_size, 8},
                    {PT_GNU_STACK, read_write, 0, 0, 0, 0, 0, 16}}},
      .symbols = {{{},
                   {.st_name = symbol_name,
                    .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                    .st_shndx = 1,  // any section but "undefined" and "absolute"
                    .st_value = offsetof(Head, variable),
                    .st_size = sizeof(void*)}}},
      .hash = {1, 2, 1, 0, 0, 0},  // one bucket and two symbols; the bucket leads to symbol 1
      .variable = root.pointer};

  return std::string(reinterpret_cast<const char*>(&head), sizeof head)
      .append(reinterpret_cast<const char*>(dynamic.data()), dynamic_size)
      .append(strings);
}

}  // namespace bulkhead::elf
