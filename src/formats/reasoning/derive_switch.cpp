// Finds the template arguments that switch thinking and set its effort: those that change a prompt.

#include <utility>

#include "base/util/text.hpp"
#include "formats/reasoning/derive.hpp"

namespace tazuna {
namespace {

TemplateArguments with(TemplateArguments arguments, std::string_view key, std::string_view value) {
  arguments.insert_or_assign(std::string(key), value);
  return arguments;
}

class SwitchFinder {
 public:
  explicit SwitchFinder(const Render& render) : render_(render) {}

  void try_known_switches() {
    for (const KnownSwitch& known : known_switches) {
      if (changes_prompt({}, known)) add(known);
    }
    for (const KnownSwitch& known : known_effort_switches) {
      if (is_firm() || found.uses(known.key)) return;
      if (!changes_prompt(found.on, known) || prints_any_value(known.key)) continue;
      const std::string usual = prompt(found.on);
      // The effort is raised only for a model that does not think unasked.
      if (usual == prompt(with(found.on, known.key, known.off))) {
        const std::string raised = prompt(with(found.on, known.key, known.on));
        // If it ends alike, the value was only ignored.
        if (after_question(raised) == after_question(usual)) continue;
        found.on = with(found.on, known.key, known.on);
      }
      found.off = with(found.off, known.key, known.off);
    }
  }

  bool is_firm() const {
    const std::string off = prompt(found.off);
    return !off.empty() && after_question(off) != after_question(prompt(found.on));
  }

  void try_known_efforts() {
    for (const std::string_view key : known_effort_keys) {
      if (found.efforts.empty()) found.efforts = levels_of(key);
    }
  }

  ThinkingSwitch found;

 private:
  std::string prompt(const TemplateArguments& arguments) const {
    return render_(one_question(arguments));
  }

  void add(const KnownSwitch& known) {
    found.on = with(found.on, known.key, known.on);
    found.off = with(found.off, known.key, known.off);
  }

  bool changes_prompt(const TemplateArguments& others, const KnownSwitch& known) const {
    const std::string on = prompt(with(others, known.key, known.on));
    const std::string off = prompt(with(others, known.key, known.off));
    return !on.empty() && !off.empty() && on != off;
  }

  // Such a template refuses nothing, though its model knows only a few words.
  bool prints_any_value(std::string_view key) const {
    return prompt(with(found.on, key, json_string(probe_word::effort)))
        .contains(probe_word::effort);
  }

  std::map<Effort, TemplateArguments> levels_of(std::string_view key) const {
    const std::string usual = prompt(found.on);
    std::map<Effort, TemplateArguments> levels;
    bool has_effect = false;
    for (const std::string_view name : effort_names.names) {
      const Effort level = *effort_names.find(name);
      const std::string asked = prompt(with(found.on, key, json_string(name)));
      // A level that begins the turn in another way is off, or has other markers.
      if (asked.empty() || after_question(asked) != after_question(usual)) continue;
      const bool is_common = level >= Effort::low && level <= Effort::high;
      if (asked != usual && !is_common && prints_any_value(key)) continue;
      levels[level] = asked == usual ? TemplateArguments() : with({}, key, json_string(name));
      has_effect = has_effect || asked != usual;
    }
    if (!has_effect) levels.clear();
    return levels;
  }

  const Render& render_;
};

}  // namespace

ThinkingSwitch derive_switch(const Render& render, const ReasoningSettings& configured) {
  SwitchFinder finder(render);
  if (!configured.on || !configured.off) finder.try_known_switches();
  finder.found.on = configured.on.value_or(finder.found.on);
  finder.found.off = configured.off.value_or(finder.found.off);
  finder.found.is_firm = finder.is_firm();
  finder.try_known_efforts();
  return std::move(finder.found);
}

}  // namespace tazuna
