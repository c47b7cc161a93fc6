/* liba.so as a library that changes the files in FOLDER. Its function `a` returns what it then
 * reads from each, and how many names each way to list the folder finds. */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char answer[1024];

static void write_to(FILE* file) {
  fputs("new", file);
  fclose(file);
}

static void read_from(const char* path) {
  char text[16] = "";
  FILE* file = fopen(path, "r");
  if (file != NULL && fgets(text, sizeof text, file) != NULL) strcat(answer, text);
  strcat(answer, " ");
}

static int count_entries(DIR* folder) {
  int count = 0;
  while (readdir(folder) != NULL) ++count;
  rewinddir(folder);
  return count;
}

const char* a(void) {
  read_from(FOLDER "/opened");
  write_to(fopen(FOLDER "/opened", "w"));
  write_to(fdopen(creat(FOLDER "/created", 0644), "w"));
  write_to(fopen(FOLDER "/draft", "w"));
  rename(FOLDER "/draft", FOLDER "/renamed");
  read_from(FOLDER "/opened");
  read_from(FOLDER "/created");
  read_from(FOLDER "/renamed");
  read_from(FOLDER "/untouched");

  DIR* folder = opendir(FOLDER);
  const int first = count_entries(folder);
  const int second = count_entries(folder);
  closedir(folder);
  struct dirent** entries;
  glob_t found = {0};
  glob(FOLDER "/*", 0, NULL, &found);
  const int scanned = scandir(FOLDER, &entries, NULL, alphasort);
  sprintf(answer + strlen(answer), "%d %d %d %zu %s", first, second, scanned, found.gl_pathc,
          entries[3]->d_name);
  return answer;
}
