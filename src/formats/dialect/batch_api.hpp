#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/chat/batch.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/dialect.hpp"

// The objects of OpenAI's Files and Batch APIs.

namespace tazuna::batch_api {

// The body of POST /v1/batches.
struct Order {
  std::string input_file_id;
  const Dialect* dialect;
  std::string metadata;  // JSON
  Duration keep;
};
Result<Order> parse_order(std::string body);
// The `seconds` of an `expires_after`.
Result<Duration> parse_lifetime(std::string field, std::string_view seconds);

std::string to_json(const StoredFile& file);
std::string to_json(const Batch& batch);
std::string deleted_json(std::string_view id, std::string_view object);

// `items` has one more than `limit` if there are more.
template <typename Item>
std::string page_json(std::vector<Item> items, std::size_t limit) {
  const bool has_more = items.size() > limit;
  if (has_more) items.pop_back();
  JsonArray data;
  for (const Item& item : items) data.raw(to_json(item));
  return JsonObject()
      .text("object", "list")
      .raw("data", data.close())
      .text_or_null("first_id", items.empty() ? "" : items.front().id)
      .text_or_null("last_id", items.empty() ? "" : items.back().id)
      .boolean("has_more", has_more)
      .close();
}

}  // namespace tazuna::batch_api
