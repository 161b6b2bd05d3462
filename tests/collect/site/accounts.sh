sacctmgr -i add account science GrpTRES=gres/gpu=7
sacctmgr -i add account vision Parent=science
sacctmgr -i add user ada,bo Account=vision
sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu:h100=6
