#include "core/schedule/leases.hpp"

#include <gtest/gtest.h>

#include <random>

namespace tazuna {
namespace {

using namespace std::chrono_literals;

// Gateways that renew in any order, each of whose legs may outlast its share.
struct Cluster {
  Cluster(std::size_t gateways, int slots) : allowed(gateways), running(gateways) {
    for (std::size_t i = 0; i < gateways; ++i) {
      leases.push_back({.engine = "gpu", .gateway = std::to_string(i), .capacity = slots});
    }
  }

  void renew(std::size_t i) {
    std::vector<Lease> others = leases;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
    leases[i].held = std::max(allowed[i], running[i]);
    allowed[i] = slots_for(leases[i], others);
    leases[i].held = std::max(leases[i].held, allowed[i]);
  }

  const std::vector<int>& settled() {
    for (std::size_t i = 0; i < 4 * leases.size(); ++i) renew(i % leases.size());
    return allowed;
  }

  std::vector<Lease> leases;
  std::vector<int> allowed;
  std::vector<int> running;
};

TEST(Leases, NeverAddUpToMoreThanTheSlotsAndLeaveNoneUnused) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same steps each time
  for (int slots = 1; slots <= 5; ++slots) {
    Cluster cluster(3, slots);
    for (int step = 0; step < 2000; ++step) {
      const std::size_t i = random() % 3;
      cluster.leases[i].wanted[priorities.at(random() % 3)] = static_cast<int>(random() % 3);
      cluster.renew(i);
      if (random() % 2 == 0) cluster.running[i] = cluster.allowed[i];
      int most = 0;
      for (std::size_t j = 0; j < 3; ++j) most += std::max(cluster.allowed[j], cluster.running[j]);
      ASSERT_LE(most, slots);
    }
    cluster.running = {0, 0, 0};
    const std::vector<int>& shares = cluster.settled();
    EXPECT_EQ(shares[0] + shares[1] + shares[2], slots);
  }
}

TEST(Leases, FollowDemandByClassAndThenByAge) {
  Cluster cluster(2, 4);
  EXPECT_EQ(cluster.settled(), (std::vector{2, 2}));
  cluster.leases[0].wanted[Priority::batch] = 9;
  EXPECT_EQ(cluster.settled(), (std::vector{4, 0}));
  cluster.leases[1].wanted[Priority::interactive] = 3;
  EXPECT_EQ(cluster.settled(), (std::vector{1, 3}));

  Cluster one_slot(2, 1);
  for (Lease& lease : one_slot.leases) lease.wanted[Priority::normal] = 1;
  one_slot.leases[0].oldest_turn = "b";
  one_slot.leases[1].oldest_turn = "a";
  EXPECT_EQ(one_slot.settled(), (std::vector{0, 1}));
}

TEST(Heartbeats, AnOutageOfTheStoreKillsNobody) {
  const std::vector<Lease> leases = {{.engine = "gpu", .gateway = "a"}};
  Heartbeats heartbeats;
  for (Duration now = 0s; now < 9s; now += 1s) EXPECT_TRUE(heartbeats.watch(leases, now).empty());
  for (Duration now = 60s; now < 70s; now += 1s) EXPECT_TRUE(heartbeats.watch(leases, now).empty());
  EXPECT_EQ(heartbeats.watch(leases, 70s), std::vector<std::string>{"a"});
}

}  // namespace
}  // namespace tazuna
