#include "config/plan.hpp"

#include "config/ordering.hpp"

namespace bulkhead::config {

std::vector<Plan> make_plans(const Topology& topology, const Registry& registry,
                             Diagnostics& faults) {
  const auto resolve = [&](Component& component) {
    const ClassInfo* type = registry.resolve(component, topology.config, faults);
    return type != nullptr ? std::optional(*type) : std::nullopt;
  };
  Ordering tasks(faults);
  std::vector<Plan::Step> steps;
  std::set<std::size_t> unreached;
  for (const Task& task : topology.tasks) {
    if (tasks.add(task.id)) unreached.insert(steps.size());
    Plan::Step& step = steps.emplace_back(Plan::Step{task});
    step.type = resolve(step.task);
  }
  const std::size_t faults_before = faults.count();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const Word& id : steps[i].task.next) {
      const auto next = tasks.find(id, steps[i].task.label() + ": next: no task has the id");
      if (!next) continue;
      tasks.connect(i, *next, id.where);
      steps[*next].after.push_back(i);
    }
  }
  const std::vector<std::size_t> order = tasks.sorted("tasks");

  Ordering pipelines(faults);
  std::vector<Plan> plans;
  for (const Pipeline& pipeline : topology.pipelines) {
    pipelines.add(pipeline.id);
    Plan& plan = plans.emplace_back(Plan{pipeline});
    plan.type = resolve(plan.pipeline);
    const auto init = tasks.find(pipeline.init, pipeline.label() + ": init: no task has the id");
    if (!init) unreached.clear();
    std::map<std::size_t, std::size_t> places;
    for (const std::size_t i : order) {
      std::vector<std::size_t> after;
      for (const std::size_t before : steps[i].after) {
        if (places.contains(before)) after.push_back(places.at(before));
      }
      if (after.empty() && i != init) continue;
      places[i] = plan.steps.size();
      plan.steps.emplace_back(steps[i]).after = std::move(after);
      unreached.erase(i);
    }
  }
  // A wrong link cuts off all that comes after it, which is not their fault.
  if (faults.count() > faults_before) return plans;
  for (const std::size_t i : unreached) {
    faults.error(steps[i].task.id.where, steps[i].task.label() + " is in no pipeline",
                 "name it in a task's next or a pipeline's init, or remove it");
  }
  return plans;
}

}  // namespace bulkhead::config
