select site.resource
from site, period join clusters using (cluster)
where gpu_pool is not null or site.resource = 'gpu';
