// Bakes a level with Recast, and finds paths on it with Detour. It shares no code with Throng.
//
// Standard input is binary: two 32-bit counts, then that many triangles and pairs of points, as floats.
// For each pair, it prints whether there is a path and the length of the shortest that it found.
// The last line is the CPU time of the bake in seconds, and that of one plain path in microseconds.

#include <recastnavigation/DetourCommon.h>
#include <recastnavigation/DetourNavMesh.h>
#include <recastnavigation/DetourNavMeshBuilder.h>
#include <recastnavigation/DetourNavMeshQuery.h>
#include <recastnavigation/Recast.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numeric>
#include <vector>

namespace {

using Point = std::array<float, 3>;
using Triangle = std::array<Point, 3>;
using Pair = std::array<Point, 2>;

// Throng's default character, on cells and tiles of the size that Throng uses for it.
constexpr float CELL_M = 0.136F;
constexpr float CELL_HEIGHT_M = 0.025F;
constexpr int TILE_CELLS = 256;
constexpr int RADIUS_CELLS = 2;
constexpr float HEIGHT_M = 1.76F;
constexpr float STEP_M = 0.45F;
constexpr float WALKABLE_NORMAL_Y = 0.71F;
constexpr Point SNAP_M = {0.95F, 3.0F, 0.95F};
constexpr int MAX_POLYGONS = 4096;
constexpr int TIMED_ROUNDS = 40;

void require(bool holds, const char *what) {
  if (!holds) {
    std::fprintf(stderr, "the referee failed at %s\n", what);
    std::exit(1);
  }
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

template <typename T> std::vector<T> read(size_t count) {
  std::vector<T> items(count);
  require(std::fread(items.data(), sizeof(T), count, stdin) == count, "reading");
  return items;
}

// Throng's triangles have two sides.
bool is_walkable(const Triangle &triangle) {
  Point first, second, normal;
  rcVsub(first.data(), triangle[1].data(), triangle[0].data());
  rcVsub(second.data(), triangle[2].data(), triangle[0].data());
  rcVcross(normal.data(), first.data(), second.data());
  const float length = std::sqrt(rcVdot(normal.data(), normal.data()));
  return length > 0 && std::fabs(normal[1]) >= WALKABLE_NORMAL_Y * length;
}

void add_tile(dtNavMesh &mesh, const std::vector<Triangle> &triangles, Point min, Point max, int x, int z) {
  const int border = RADIUS_CELLS + 3;
  const int side = TILE_CELLS + 2 * border;
  const int headroom = static_cast<int>(HEIGHT_M / CELL_HEIGHT_M);
  const int climb = static_cast<int>(std::lround(STEP_M / CELL_HEIGHT_M));
  min[0] += static_cast<float>(x * TILE_CELLS - border) * CELL_M;
  min[2] += static_cast<float>(z * TILE_CELLS - border) * CELL_M;
  max[0] = min[0] + side * CELL_M;
  max[2] = min[2] + side * CELL_M;

  rcContext context(false);
  rcHeightfield solid;
  require(rcCreateHeightfield(&context, solid, side, side, min.data(), max.data(), CELL_M, CELL_HEIGHT_M), "voxels");
  for (const Triangle &it : triangles) {
    const unsigned char area = is_walkable(it) ? RC_WALKABLE_AREA : RC_NULL_AREA;
    rcRasterizeTriangle(&context, it[0].data(), it[1].data(), it[2].data(), area, solid, climb);
  }
  rcFilterLowHangingWalkableObstacles(&context, climb, solid);
  rcFilterLedgeSpans(&context, headroom, climb, solid);
  rcFilterWalkableLowHeightSpans(&context, headroom, solid);

  // The other settings are those of Recast's demo.
  rcCompactHeightfield open;
  rcContourSet outlines;
  rcPolyMesh polygons;
  rcPolyMeshDetail *detail = rcAllocPolyMeshDetail();
  require(rcBuildCompactHeightfield(&context, headroom, climb, solid, open) &&
              rcErodeWalkableArea(&context, RADIUS_CELLS, open) && rcBuildDistanceField(&context, open) &&
              rcBuildRegions(&context, open, border, 0, 400) &&
              rcBuildContours(&context, open, 1.3F, static_cast<int>(12 / CELL_M), outlines),
          "regions");
  require(rcBuildPolyMesh(&context, outlines, DT_VERTS_PER_POLYGON, polygons) &&
              rcBuildPolyMeshDetail(&context, polygons, open, 6 * CELL_M, 0.2F, *detail),
          "polygons");
  if (polygons.npolys > 0) {
    std::fill_n(polygons.flags, polygons.npolys, 1);
    dtNavMeshCreateParams tile = {};
    tile.verts = polygons.verts;
    tile.vertCount = polygons.nverts;
    tile.polys = polygons.polys;
    tile.polyAreas = polygons.areas;
    tile.polyFlags = polygons.flags;
    tile.polyCount = polygons.npolys;
    tile.nvp = polygons.nvp;
    tile.detailMeshes = detail->meshes;
    tile.detailVerts = detail->verts;
    tile.detailVertsCount = detail->nverts;
    tile.detailTris = detail->tris;
    tile.detailTriCount = detail->ntris;
    tile.walkableHeight = HEIGHT_M;
    tile.walkableRadius = RADIUS_CELLS * CELL_M;
    // Detour joins tiles by the straight edges of polygons, which on a hill are far from the ground.
    tile.walkableClimb = HEIGHT_M / 2;
    tile.tileX = x;
    tile.tileY = z;
    rcVcopy(tile.bmin, polygons.bmin);
    rcVcopy(tile.bmax, polygons.bmax);
    tile.cs = CELL_M;
    tile.ch = CELL_HEIGHT_M;
    tile.buildBvTree = true;
    unsigned char *data = nullptr;
    int bytes = 0;
    require(dtCreateNavMeshData(&tile, &data, &bytes), "a tile");
    require(dtStatusSucceed(mesh.addTile(data, bytes, DT_TILE_FREE_DATA, 0, nullptr)), "adding a tile");
  }
  rcFreePolyMeshDetail(detail);
}

// Bakes the ground within a tile of the pairs' points.
void bake(dtNavMesh &mesh, const std::vector<Triangle> &triangles, const std::vector<Pair> &pairs) {
  Point min, max, low, high;
  rcCalcBounds(triangles[0][0].data(), static_cast<int>(triangles.size() * 3), min.data(), max.data());
  rcCalcBounds(pairs[0][0].data(), static_cast<int>(pairs.size() * 2), low.data(), high.data());
  const float tile_m = TILE_CELLS * CELL_M;
  for (const int axis : {0, 2}) {
    min[axis] = std::max(min[axis], low[axis] - tile_m);
    max[axis] = std::min(max[axis], high[axis] + tile_m);
  }
  const int columns = static_cast<int>(std::ceil((max[0] - min[0]) / tile_m));
  const int rows = static_cast<int>(std::ceil((max[2] - min[2]) / tile_m));
  dtNavMeshParams layout = {{min[0], min[1], min[2]}, tile_m, tile_m, columns * rows, 0};
  layout.maxPolys = 1 << (22 - dtIlog2(dtNextPow2(static_cast<unsigned>(layout.maxTiles))));
  require(dtStatusSucceed(mesh.init(&layout)), "the mesh");
  for (int z = 0; z < rows; ++z) {
    for (int x = 0; x < columns; ++x) {
      add_tile(mesh, triangles, min, max, x, z);
    }
  }
}

class Finder {
public:
  explicit Finder(const dtNavMesh &mesh) { require(dtStatusSucceed(query.init(&mesh, 65535)), "the query"); }

  // What a game does for one path. Returns its corners, or 0 unless it is complete.
  int find(const Point &from, const Point &to) {
    Point start, end;
    dtPolyRef first = 0;
    dtPolyRef last = 0;
    query.findNearestPoly(from.data(), SNAP_M.data(), &filter, &first, start.data());
    query.findNearestPoly(to.data(), SNAP_M.data(), &filter, &last, end.data());
    if (first == 0 || last == 0) {
      return 0;
    }
    int length = 0;
    int count = 0;
    query.findPath(first, last, start.data(), end.data(), &filter, corridor.data(), &length, MAX_POLYGONS);
    query.findStraightPath(start.data(), end.data(), corridor.data(), length, corners[0].data(), nullptr,
                           corner_polygons.data(), &count, MAX_POLYGONS);
    corner_polygons[static_cast<size_t>(count - 1)] = last;
    return corridor[static_cast<size_t>(length - 1)] == last ? count : 0;
  }

  // Detour's A* goes through the middles of edges, and so takes detours. This finds the shortest chain of
  // straight lines through the corners of its paths both ways.
  float shortest_m(const Pair &pair) {
    std::vector<Stop> stops;
    float known_m = INFINITY;
    for (const size_t way : {0U, 1U}) {
      const auto count = static_cast<size_t>(find(pair[way], pair[1 - way]));
      float length_m = 0;
      for (size_t index = 0; index < count; ++index) {
        length_m += index == 0 ? 0 : dtVdist(corners[index - 1].data(), corners[index].data());
        stops.push_back({corners[index], corner_polygons[index]});
      }
      if (way == 0 && count > 0) {
        std::swap(stops[std::min<size_t>(1, count - 1)], stops.back());
      }
      known_m = count > 0 ? std::min(known_m, length_m) : known_m;
    }
    return stops.size() < 2 ? known_m : std::min(known_m, shortest_chain_m(stops));
  }

private:
  struct Stop {
    Point point;
    dtPolyRef polygon;
  };

  bool is_straight(const Stop &from, const Stop &to) {
    float share = 0;
    Point normal;
    int count = 0;
    query.raycast(from.polygon, from.point.data(), to.point.data(), &filter, &share, normal.data(), corridor.data(),
                  &count, MAX_POLYGONS);
    Point reached;
    return share > 0.999F && count > 0 &&
           dtStatusSucceed(query.closestPointOnPoly(corridor[static_cast<size_t>(count - 1)], to.point.data(),
                                                    reached.data(), nullptr)) &&
           std::fabs(reached[1] - to.point[1]) < HEIGHT_M / 2;
  }

  // From the first stop to the second, by Dijkstra's algorithm.
  float shortest_chain_m(std::vector<Stop> stops) {
    for (Stop &stop : stops) {
      step_inside(stop);
    }
    std::vector<float> lengths_m(stops.size(), INFINITY);
    std::vector<size_t> open(stops.size());
    std::iota(open.begin(), open.end(), 0);
    lengths_m[0] = 0;
    while (true) {
      const auto is_nearer = [&](size_t a, size_t b) { return lengths_m[a] < lengths_m[b]; };
      const auto nearest = std::min_element(open.begin(), open.end(), is_nearer);
      const size_t from = *nearest;
      if (from == 1 || std::isinf(lengths_m[from])) {
        return lengths_m[1];
      }
      open.erase(nearest);
      for (const size_t to : open) {
        const float via_m = lengths_m[from] + dtVdist(stops[from].point.data(), stops[to].point.data());
        if (via_m < lengths_m[to] && is_straight(stops[from], stops[to])) {
          lengths_m[to] = via_m;
        }
      }
    }
  }

  // A ray from the very corner of a polygon would stop at once.
  void step_inside(Stop &stop) {
    const dtMeshTile *tile = nullptr;
    const dtPoly *polygon = nullptr;
    query.getAttachedNavMesh()->getTileAndPolyByRefUnsafe(stop.polygon, &tile, &polygon);
    Point centre;
    dtCalcPolyCenter(centre.data(), polygon->verts, polygon->vertCount, tile->verts);
    const float share = std::min(1.0F, 0.02F / dtVdist(stop.point.data(), centre.data()));
    dtVlerp(stop.point.data(), stop.point.data(), centre.data(), share);
  }

  dtNavMeshQuery query;
  dtQueryFilter filter;
  std::vector<dtPolyRef> corridor = std::vector<dtPolyRef>(MAX_POLYGONS);
  std::vector<dtPolyRef> corner_polygons = std::vector<dtPolyRef>(MAX_POLYGONS);
  std::vector<Point> corners = std::vector<Point>(MAX_POLYGONS);
};

} // namespace

int main() {
  const auto counts = read<unsigned>(2);
  const auto triangles = read<Triangle>(counts[0]);
  const auto pairs = read<Pair>(counts[1]);
  dtNavMesh mesh;
  const double began_s = cpu_seconds();
  bake(mesh, triangles, pairs);
  const double bake_s = cpu_seconds() - began_s;

  Finder finder(mesh);
  for (const Pair &pair : pairs) {
    const bool is_complete = finder.find(pair[0], pair[1]) > 0;
    std::printf("%d %f\n", is_complete ? 1 : 0, is_complete ? finder.shortest_m(pair) : 0.0F);
  }
  double least_s = INFINITY;
  for (int round = 0; round < TIMED_ROUNDS; ++round) {
    const double round_began_s = cpu_seconds();
    for (const Pair &pair : pairs) {
      finder.find(pair[0], pair[1]);
    }
    least_s = std::min(least_s, cpu_seconds() - round_began_s);
  }
  std::printf("%f %f\n", bake_s, least_s * 1e6 / static_cast<double>(pairs.size()));
}
